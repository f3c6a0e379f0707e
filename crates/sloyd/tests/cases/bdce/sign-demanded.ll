; passes: bdce
; An arithmetic shift brings the sign down, and a division needs every bit.
define i8 @f(i8 %a, i32 %b) {
  %s = sext i8 %a to i32
  %h = ashr i32 %s, 28
  %m = and i32 %b, 65535
  %d = udiv i32 %m, %h
  %t = trunc i32 %d to i8
  ret i8 %t
}
