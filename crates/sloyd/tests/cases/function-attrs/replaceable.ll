; passes: function-attrs
; Another copy, optimized less, may do more.
define linkonce_odr i32 @f() {
  ret i32 1
}
