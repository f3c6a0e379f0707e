; passes: loop-deletion
; It never ends for an odd bound.

define void @f(i32 %n) {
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
