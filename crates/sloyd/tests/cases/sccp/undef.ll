; passes: sccp
define i1 @takes_the_constant(i1 %c, i8 %x) {
entry:
  %low = and i8 %x, 7
  br i1 %c, label %join, label %else
else:
  br label %join
join:
  %p = phi i8 [ undef, %entry ], [ 10, %else ]
  %r = icmp ult i8 %p, 127
  ret i1 %r
}

define i8 @gets_no_flags(i1 %c, i8 %x) {
entry:
  %low = and i8 %x, 7
  br i1 %c, label %join, label %else
else:
  br label %join
join:
  %p = phi i8 [ undef, %entry ], [ %low, %else ]
  %r = add i8 %p, 1
  ret i8 %r
}

define i8 @keeps_its_mask(i1 %c, i8 %x) {
entry:
  %low = and i8 %x, 7
  br i1 %c, label %join, label %else
else:
  br label %join
join:
  %p = phi i8 [ undef, %entry ], [ %low, %else ]
  %r = and i8 %p, 7
  ret i8 %r
}
