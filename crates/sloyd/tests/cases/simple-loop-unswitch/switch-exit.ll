; passes: simple-loop-unswitch
; The case that leaves moves out.
define void @f(i64 %n, i32 %k) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  switch i32 %k, label %latch [ i32 1, label %exit i32 2, label %side ]

side:
  call void @anything()
  br label %latch

latch:
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare void @anything()
