; passes: loop-deletion
; It would never end for an odd bound, which the attribute rules out.

define void @f(i32 %n) mustprogress {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %go = icmp ne i32 %next, %n
  br i1 %go, label %loop, label %exit
exit:
  ret void
}
