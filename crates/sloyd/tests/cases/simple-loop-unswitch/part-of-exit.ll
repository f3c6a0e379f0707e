; passes: simple-loop-unswitch
; The invariant part is frozen, since the select did not always look at it.
define void @f(ptr %p, i64 %n, i1 %c) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %late = icmp eq i64 %i, 9
  %stop = select i1 %late, i1 true, i1 %c
  br i1 %stop, label %exit, label %latch

latch:
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 7, ptr %a
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
