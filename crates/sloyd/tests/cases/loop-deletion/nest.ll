; passes: loop-deletion
; Both loops end, and go together.

define void @f(i32 %n) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br label %inner
inner:
  %j = phi i32 [ 0, %outer ], [ %j.next, %inner ]
  %j.next = add nsw i32 %j, 1
  %again = icmp slt i32 %j.next, %i
  br i1 %again, label %inner, label %latch
latch:
  %next = add nsw i32 %i, 1
  %go = icmp slt i32 %next, %n
  br i1 %go, label %outer, label %exit
exit:
  ret void
}
