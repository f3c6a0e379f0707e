; passes: aggressive-instcombine
; Two bytes in the target's order, and two in the other.
define i32 @f(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %x = zext i8 %a to i32
  %y = zext i8 %b to i32
  %s = shl i32 %y, 8
  %r = or i32 %x, %s
  ret i32 %r
}

define i16 @swapped(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %x = zext i8 %a to i16
  %y = zext i8 %b to i16
  %s = shl i16 %x, 8
  %r = or i16 %y, %s
  ret i16 %r
}
