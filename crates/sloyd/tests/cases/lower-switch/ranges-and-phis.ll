; passes: lower-switch
; The range between two others needs no test of its own, and a case that goes to the default needs none at all.
define i8 @f(i8 %x) {
entry:
  switch i8 %x, label %join [
    i8 -128, label %a
    i8 1, label %b
    i8 2, label %b
    i8 3, label %a
    i8 9, label %join
    i8 127, label %entry2
  ]
entry2:
  switch i8 %x, label %join []
a:
  br label %join
b:
  br label %join
join:
  %r = phi i8 [ 0, %entry ], [ 0, %entry ], [ 1, %a ], [ 2, %b ], [ 3, %entry2 ]
  ret i8 %r
}
