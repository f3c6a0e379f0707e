; passes: simplifycfg<switch-to-lookup;switch-range-to-icmp>
target datalayout = "n8:16:32:64"

define i32 @array(i8 %x) {
entry:
  switch i8 %x, label %end [ i8 1, label %is7 i8 2, label %is3 i8 3, label %is8 ]
is7:
  br label %end
is3:
  br label %end
is8:
  br label %end
end:
  %r = phi i32 [ 9, %entry ], [ 7, %is7 ], [ 3, %is3 ], [ 8, %is8 ]
  ret i32 %r
}

define i32 @linear(i8 %x) {
entry:
  switch i8 %x, label %end [ i8 1, label %is10 i8 2, label %is20 i8 3, label %is30 ]
is10:
  br label %end
is20:
  br label %end
is30:
  br label %end
end:
  %r = phi i32 [ 9, %entry ], [ 10, %is10 ], [ 20, %is20 ], [ 30, %is30 ]
  ret i32 %r
}

define i32 @range(i8 %x) {
entry:
  switch i8 %x, label %end [ i8 3, label %is7 i8 4, label %is7 i8 5, label %is7 ]
is7:
  br label %end
end:
  %r = phi i32 [ 9, %entry ], [ 7, %is7 ]
  ret i32 %r
}

define i32 @not_sparse_cases(i8 %x) {
entry:
  switch i8 %x, label %end [ i8 1, label %is7 i8 20, label %is3 i8 90, label %is8 ]
is7:
  br label %end
is3:
  br label %end
is8:
  br label %end
end:
  %r = phi i32 [ 9, %entry ], [ 7, %is7 ], [ 3, %is3 ], [ 8, %is8 ]
  ret i32 %r
}
