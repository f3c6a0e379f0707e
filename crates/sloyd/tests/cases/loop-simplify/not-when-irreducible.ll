; passes: loop-simplify
; A cycle with two entries is no loop.

define void @f(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  br label %b
b:
  br label %a
}
