; passes: indvars
; The loop only chooses an exit.

define i1 @f(i32 %n, i32 %length) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %go = icmp ult i32 %i, %n
  br i1 %go, label %check, label %done
check:
  %next = add i32 %i, 1
  %ok = icmp ult i32 %i, %length
  br i1 %ok, label %latch, label %failed
latch:
  br label %loop
done:
  ret i1 true
failed:
  ret i1 false
}
