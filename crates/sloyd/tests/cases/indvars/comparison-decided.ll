; passes: indvars
; The counter is never negative.

define void @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %c = icmp slt i32 %i, 0
  %x = zext i1 %c to i32
  call void @use(i32 %x)
  %next = add nsw i32 %i, 1
  %go = icmp slt i32 %next, 9
  br i1 %go, label %loop, label %exit
exit:
  ret void
}

declare void @use(i32)
