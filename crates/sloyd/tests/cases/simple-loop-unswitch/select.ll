; passes: simple-loop-unswitch<nontrivial>
; Each version keeps one arm. The condition needs no freeze.
define void @f(i64 %n, i1 noundef %c) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x = select i1 %c, i32 1, i32 2
  call void @use(i32 %x)
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare void @use(i32)
