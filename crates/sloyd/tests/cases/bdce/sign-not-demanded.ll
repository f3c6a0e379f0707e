; passes: bdce
; Neither user wants the copies of the sign.
define i32 @f(i16 %a, ptr %p) {
  %s = sext i16 %a to i32
  %l = and i32 %s, 255
  store i32 %l, ptr %p
  %h = shl nsw i32 %s, 16
  ret i32 %h
}
