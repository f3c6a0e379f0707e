; passes: aggressive-instcombine
; The shift brings down the carry.
define i16 @f(i16 %a) {
  %x = zext i16 %a to i32
  %s = add i32 %x, %x
  %m = lshr i32 %s, 1
  %r = trunc i32 %m to i16
  ret i16 %r
}
