define i64 @by_ten(i64 %x) {
  %r = udiv i64 %x, 10
  ret i64 %r
}

define i64 @pointer_difference(i64 %x) {
  %r = sdiv exact i64 %x, 24
  ret i64 %r
}

define i32 @small_code_divides(i32 %x) minsize {
  %r = srem i32 %x, 7
  ret i32 %r
}

; Padding must not be divided by.
define <3 x i32> @three_lanes(<3 x i32> %x, <3 x i32> %y) {
  %r = udiv <3 x i32> %x, %y
  ret <3 x i32> %r
}
