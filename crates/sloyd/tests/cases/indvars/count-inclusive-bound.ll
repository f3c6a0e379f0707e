; passes: indvars
; The counter cannot wrap, so the bound is not the greatest number.

target datalayout = "n8:16:32:64"

define void @f(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %go = icmp sle i32 %next, %n
  br i1 %go, label %loop, label %exit
exit:
  ret void
}
