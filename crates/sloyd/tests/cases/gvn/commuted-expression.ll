; passes: gvn
; The two sums are one value, which keeps only the flags of both.
define i32 @f(i32 %a, i32 %b) {
  %x = add nsw i32 %a, %b
  %y = add i32 %b, %a
  %r = mul i32 %x, %y
  ret i32 %r
}
