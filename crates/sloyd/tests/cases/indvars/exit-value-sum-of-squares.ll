; passes: indvars,loop-deletion
; 0 + 1 + 4 + ... + 81 is 285.

define i32 @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %s = phi i32 [ 0, %entry ], [ %s.next, %loop ]
  %square = mul i32 %i, %i
  %s.next = add i32 %square, %s
  %next = add i32 %i, 1
  %go = icmp ne i32 %next, 10
  br i1 %go, label %loop, label %exit
exit:
  ret i32 %s.next
}
