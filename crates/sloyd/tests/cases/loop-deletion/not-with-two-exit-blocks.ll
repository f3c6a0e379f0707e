; passes: loop-deletion
; The loop chooses the result.

define i32 @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %hit = icmp eq i32 %i, %n
  br i1 %hit, label %found, label %latch
latch:
  %next = add i32 %i, 1
  %go = icmp ult i32 %next, 9
  br i1 %go, label %loop, label %exit
found:
  ret i32 1
exit:
  ret i32 0
}
