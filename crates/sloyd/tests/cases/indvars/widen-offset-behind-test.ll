; passes: indvars
; `i - 1` cannot wrap where it is used.

target datalayout = "n32:64"

define void @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %body ]
  %x = zext i32 %i to i64
  call void @use64(i64 %x)
  %go = icmp ne i32 %i, 0
  br i1 %go, label %body, label %exit
body:
  %next = add i32 %i, -1
  %y = zext i32 %next to i64
  call void @use64(i64 %y)
  br label %loop
exit:
  ret void
}

declare void @use64(i64)
