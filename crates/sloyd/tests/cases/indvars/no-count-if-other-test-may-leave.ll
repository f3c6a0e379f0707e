; passes: indvars
; `i <= n` may never fail, and `i != k` end the loop.

define i8 @f(i8 %n, i8 %k) mustprogress {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %a = icmp ule i8 %i, %n
  %b = icmp ne i8 %i, %k
  %go = and i1 %a, %b
  br i1 %go, label %loop, label %exit
exit:
  ret i8 %i
}
