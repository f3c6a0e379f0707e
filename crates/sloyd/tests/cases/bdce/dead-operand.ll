; passes: bdce
; The bits that are shifted up never show, and the flag rested on them.
define i8 @f(i32 %a, i32 %b) {
  %m = mul i32 %a, %a
  %h = shl i32 %m, 8
  %o = add nsw i32 %h, %b
  %t = trunc i32 %o to i8
  ret i8 %t
}
