; passes: simple-loop-unswitch<nontrivial>
; One case goes in each round.
define void @f(i64 %n, i32 %k) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  switch i32 %k, label %latch [ i32 1, label %one i32 2, label %two ]

one:
  call void @use(i32 %k)
  br label %latch

two:
  call void @anything()
  br label %latch

latch:
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare void @use(i32)
declare void @anything()
