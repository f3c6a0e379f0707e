; passes: inline
; The callee goes with its last call.
define internal i32 @twice(i32 %x) {
  %r = add i32 %x, %x
  ret i32 %r
}

define i32 @f(i32 %x) {
  %r = call i32 @twice(i32 %x)
  ret i32 %r
}
