; passes: simplifycfg
define i32 @two_results(i8 %x) {
entry:
  switch i8 %x, label %end [ i8 1, label %is7 i8 5, label %is8 ]
is7:
  br label %end
is8:
  br label %end
end:
  %r = phi i32 [ 9, %entry ], [ 7, %is7 ], [ 8, %is8 ]
  ret i32 %r
}

define i32 @mask(i8 %x) {
entry:
  switch i8 %x, label %end [ i8 0, label %is7 i8 2, label %is7 i8 4, label %is7 i8 6, label %is7 ]
is7:
  br label %end
end:
  %r = phi i32 [ 9, %entry ], [ 7, %is7 ]
  ret i32 %r
}

define i32 @mask_after_an_offset(i8 %x) {
entry:
  switch i8 %x, label %end [ i8 3, label %is7 i8 5, label %is7 ]
is7:
  br label %end
end:
  %r = phi i32 [ 9, %entry ], [ 7, %is7 ]
  ret i32 %r
}

define i32 @mask_by_known_bits(i8 range(i8 0, 4) %x) {
entry:
  switch i8 %x, label %end [ i8 1, label %is7 i8 3, label %is7 ]
is7:
  br label %end
end:
  %r = phi i32 [ 9, %entry ], [ 7, %is7 ]
  ret i32 %r
}

define i32 @two_comparisons(i8 %x) {
entry:
  switch i8 %x, label %end [ i8 1, label %is7 i8 4, label %is7 ]
is7:
  br label %end
end:
  %r = phi i32 [ 9, %entry ], [ 7, %is7 ]
  ret i32 %r
}

define i32 @not_four_scattered_cases(i8 %x) {
entry:
  switch i8 %x, label %end [ i8 0, label %is7 i8 2, label %is7 i8 4, label %is7 i8 7, label %is7 ]
is7:
  br label %end
end:
  %r = phi i32 [ 9, %entry ], [ 7, %is7 ]
  ret i32 %r
}
