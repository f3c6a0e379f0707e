; passes: aggressive-instcombine
; A store between the two may change the first byte.
define i16 @f(ptr %p, ptr %o) {
  %q = getelementptr i8, ptr %p, i64 1
  %a = load i8, ptr %p
  store i8 0, ptr %o
  %b = load i8, ptr %q
  %x = zext i8 %a to i16
  %y = zext i8 %b to i16
  %s = shl i16 %y, 8
  %r = or i16 %x, %s
  ret i16 %r
}
