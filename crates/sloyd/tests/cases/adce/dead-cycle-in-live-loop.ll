; passes: adce
; The sum goes, but the loop may never end.

define void @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %s = phi i32 [ 0, %entry ], [ %s.next, %loop ]
  %s.next = add i32 %s, %i
  %next = add i32 %i, 2
  %go = icmp ne i32 %next, %n
  br i1 %go, label %loop, label %exit
exit:
  ret void
}
