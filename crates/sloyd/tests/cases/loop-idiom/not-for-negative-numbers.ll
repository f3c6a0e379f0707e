; passes: loop-idiom,indvars,loop-deletion
; An arithmetic shift may never come to zero.
define i32 @f(i32 %start) {
entry:
  br label %loop

loop:
  %x = phi i32 [ %start, %entry ], [ %rest, %loop ]
  %count = phi i32 [ 0, %entry ], [ %more, %loop ]
  %rest = ashr i32 %x, 1
  %more = add i32 %count, 1
  %done = icmp eq i32 %rest, 0
  br i1 %done, label %exit, label %loop

exit:
  %result = phi i32 [ %more, %loop ]
  ret i32 %result
}
