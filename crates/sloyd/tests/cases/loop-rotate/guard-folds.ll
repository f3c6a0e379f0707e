; passes: loop-rotate
; The first test is known to pass.

define i32 @f(i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %go = icmp slt i32 %i, 10
  br i1 %go, label %body, label %exit
body:
  call void @use(i32 %i)
  %next = add nsw i32 %i, 1
  br label %head
exit:
  ret i32 %i
}

declare void @use(i32)
