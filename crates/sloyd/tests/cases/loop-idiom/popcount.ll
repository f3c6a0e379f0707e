; passes: loop-idiom,indvars,loop-deletion
; Each iteration clears one bit.
define i32 @f(i32 %start) "target-features"="+popcnt" {
entry:
  br label %loop

loop:
  %x = phi i32 [ %start, %entry ], [ %rest, %loop ]
  %count = phi i32 [ 0, %entry ], [ %more, %loop ]
  %less = add i32 %x, -1
  %rest = and i32 %x, %less
  %more = add i32 %count, 1
  %done = icmp eq i32 %rest, 0
  br i1 %done, label %exit, label %loop

exit:
  %result = phi i32 [ %more, %loop ]
  ret i32 %result
}
