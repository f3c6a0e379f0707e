; passes: simple-loop-unswitch
; The store comes first.
define void @f(ptr %p, i64 %n, i1 %c) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 7, ptr %a
  br i1 %c, label %exit, label %latch

latch:
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
