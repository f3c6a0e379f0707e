; passes: aggressive-instcombine
; The sum has two uses, both within the expression.
define i16 @f(i16 %a, i8 %b) {
  %x = zext i16 %a to i32
  %y = sext i8 %b to i32
  %s = add nsw i32 %x, %y
  %m = mul i32 %s, %s
  %r = trunc i32 %m to i16
  ret i16 %r
}
