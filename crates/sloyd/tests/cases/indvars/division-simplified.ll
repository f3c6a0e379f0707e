; passes: indvars
; The remainder is the counter, and the quotient unsigned.

define void @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %r = srem i32 %i, 20
  call void @use(i32 %r)
  %q = sdiv i32 %i, 3
  call void @use(i32 %q)
  %next = add nsw i32 %i, 1
  %go = icmp slt i32 %next, 9
  br i1 %go, label %loop, label %exit
exit:
  ret void
}

declare void @use(i32)
