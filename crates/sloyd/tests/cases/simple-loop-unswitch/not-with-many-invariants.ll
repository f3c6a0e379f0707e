; passes: simple-loop-unswitch<nontrivial>
; There would be 128 loops.
define void @f(i64 %n, i1 %c0, i1 %c1, i1 %c2, i1 %c3, i1 %c4, i1 %c5, i1 %c6) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x0 = select i1 %c0, i32 1, i32 2
  call void @use(i32 %x0)
  %x1 = select i1 %c1, i32 1, i32 2
  call void @use(i32 %x1)
  %x2 = select i1 %c2, i32 1, i32 2
  call void @use(i32 %x2)
  %x3 = select i1 %c3, i32 1, i32 2
  call void @use(i32 %x3)
  %x4 = select i1 %c4, i32 1, i32 2
  call void @use(i32 %x4)
  %x5 = select i1 %c5, i32 1, i32 2
  call void @use(i32 %x5)
  %x6 = select i1 %c6, i32 1, i32 2
  call void @use(i32 %x6)
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare void @use(i32)
