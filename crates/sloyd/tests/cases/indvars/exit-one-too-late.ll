; passes: indvars
; The check fails in the first iteration or never.
define void @f(ptr %p, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %bad = icmp eq i64 %i, %n
  br i1 %bad, label %exit, label %latch

latch:
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 7, ptr %a
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
