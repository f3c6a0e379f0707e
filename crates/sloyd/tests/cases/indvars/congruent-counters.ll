; passes: indvars
; One of two equal counters goes.

define void @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]
  call void @use(i32 %i)
  call void @use(i32 %j)
  %j.next = add i32 %j, 1
  %next = add nsw i32 %i, 1
  %go = call i1 @more()
  br i1 %go, label %loop, label %exit
exit:
  ret void
}

declare void @use(i32)

declare i1 @more()
