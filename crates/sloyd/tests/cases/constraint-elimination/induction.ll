; passes: constraint-elimination
; The counter starts below n, and stops when it gets there.
define void @f(i64 %n, i64 %length) {
entry:
  %some = icmp ne i64 %n, 0
  %fits = icmp ule i64 %n, %length
  %both = and i1 %some, %fits
  br i1 %both, label %loop, label %exit

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %ok = icmp ult i64 %i, %length
  %t = zext i1 %ok to i32
  call void @use(i32 %t)
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare void @use(i32)
