; passes: loop-deletion
; The outer count says nothing of the inner loop.

define void @f(i32 %n) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br label %inner
inner:
  %again = icmp eq i32 %i, %n
  br i1 %again, label %inner, label %latch
latch:
  %next = add nsw i32 %i, 1
  %go = icmp slt i32 %next, 9
  br i1 %go, label %outer, label %exit
exit:
  ret void
}
