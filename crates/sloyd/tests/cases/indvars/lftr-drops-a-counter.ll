; passes: indvars
; The test moves to the counter that is needed anyway.

target datalayout = "n8:16:32:64"

define void @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = phi i32 [ 7, %entry ], [ %j.next, %loop ]
  call void @use(i32 %i)
  %j.next = add nsw i32 %j, 2
  %next = add nsw i32 %i, 1
  %go = icmp slt i32 %j.next, 27
  br i1 %go, label %loop, label %exit
exit:
  ret void
}

declare void @use(i32)
