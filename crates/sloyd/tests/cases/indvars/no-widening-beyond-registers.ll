; passes: indvars
; The target has no 64-bit registers.

target datalayout = "n8:16:32"

define void @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = sext i32 %i to i64
  call void @use64(i64 %x)
  %next = add nsw i32 %i, 1
  %go = icmp ne i32 %next, %n
  br i1 %go, label %loop, label %exit
exit:
  ret void
}

declare void @use64(i64)
