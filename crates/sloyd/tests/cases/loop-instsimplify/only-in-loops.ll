; passes: loop-instsimplify
; The sum before the loop stays.
define void @f(i64 %n, i32 %k) {
entry:
  %before = add i32 %k, 0
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %same = add i32 %before, 0
  call void @use(i32 %same)
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare void @use(i32)
