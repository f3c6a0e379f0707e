; passes: indvars
; The two shifts change nothing in this range, so the test is decided.
define void @f() {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %high = shl i64 %i, 32
  %same = ashr exact i64 %high, 32
  %ok = icmp eq i64 %same, %i
  %t = zext i1 %ok to i32
  call void @use(i32 %t)
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, 100
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare void @use(i32)
