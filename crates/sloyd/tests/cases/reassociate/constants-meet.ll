; passes: reassociate
; The signed flags do not survive the new order.
define i32 @f(i32 %a, i32 %b) {
  %x = add nsw i32 %a, 1
  %y = add nsw i32 %x, %b
  %z = add nsw i32 %y, 2
  ret i32 %z
}
