; passes: loop-rotate
; Five divisions are too much to copy.

define i32 @f(i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %d0 = sdiv i32 %n, %i
  %d1 = sdiv i32 %d0, %i
  %d2 = sdiv i32 %d1, %i
  %d3 = sdiv i32 %d2, %i
  %d4 = sdiv i32 %d3, %i
  %go = icmp slt i32 %i, %d4
  br i1 %go, label %body, label %exit
body:
  call void @use(i32 %i)
  %next = add nsw i32 %i, 1
  br label %head
exit:
  ret i32 %i
}

declare void @use(i32)
