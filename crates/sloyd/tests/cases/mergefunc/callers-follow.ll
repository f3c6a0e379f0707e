; passes: mergefunc
; @b goes, which makes @d the same as @c. That one is public, and becomes a thunk. The address of @e matters, and @weak
; may be replaced by something else.
@pointer = global ptr @e

define internal i32 @a(i32 %x) {
  %y = mul i32 %x, %x
  %z = add i32 %y, 1
  ret i32 %z
}

define internal i32 @b(i32 %x) {
  %y = mul i32 %x, %x
  %z = add i32 %y, 1
  ret i32 %z
}

define internal i32 @e(i32 %x) {
  %y = mul i32 %x, %x
  %z = add i32 %y, 1
  ret i32 %z
}

define weak i32 @weak(i32 %x) {
  %y = mul i32 %x, %x
  %z = add i32 %y, 1
  ret i32 %z
}

define i32 @other_flags(i32 %x) {
  %y = mul nsw i32 %x, %x
  %z = add i32 %y, 1
  ret i32 %z
}

define i32 @c(i32 %x) {
  %y = call i32 @a(i32 %x)
  %z = call i32 @a(i32 %y)
  ret i32 %z
}

define i32 @d(i32 %x) {
  %y = call i32 @b(i32 %x)
  %z = call i32 @a(i32 %y)
  ret i32 %z
}
