; passes: indvars,loop-deletion
; The step is known to be positive, so the count is a quotient.
define i32 @f(i32 %n, i32 %step) {
entry:
  %rises = icmp sgt i32 %step, 0
  br i1 %rises, label %loop, label %exit

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %count = phi i32 [ 0, %entry ], [ %more, %loop ]
  %more = add i32 %count, 1
  %next = add nsw i32 %i, %step
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit

exit:
  %result = phi i32 [ 0, %entry ], [ %more, %loop ]
  ret i32 %result
}
