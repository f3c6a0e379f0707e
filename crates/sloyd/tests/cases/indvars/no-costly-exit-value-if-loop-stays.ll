; passes: indvars
; The closed form would only add work.

define i32 @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %s = phi i32 [ 0, %entry ], [ %s.next, %loop ]
  call void @use(i32 0)
  %s.next = add i32 %s, %i
  %next = add i32 %i, 1
  %go = icmp ne i32 %next, %n
  br i1 %go, label %loop, label %exit
exit:
  ret i32 %s.next
}

declare void @use(i32)
