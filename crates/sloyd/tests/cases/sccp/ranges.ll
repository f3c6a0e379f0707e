; passes: sccp
define i8 @never_changes(i8 %n) {
entry:
  br label %loop
loop:
  %state = phi i8 [ 1, %entry ], [ %next, %loop ]
  %is_one = icmp eq i8 %state, 1
  %next = select i1 %is_one, i8 1, i8 %n
  %again = icmp ult i8 %next, %n
  br i1 %again, label %loop, label %end
end:
  ret i8 %next
}

define i16 @small(i8 %x) {
  %low = and i8 %x, 7
  %sum = add i8 %low, 9
  %wide = sext i8 %sum to i16
  ret i16 %wide
}

; The undef may be 255, and must not become poison.
define i8 @maybe_undef(i8 %x, i1 %c) {
  %low = and i8 %x, 7
  %either = select i1 %c, i8 %low, i8 undef
  %sum = add i8 %either, 9
  ret i8 %sum
}
