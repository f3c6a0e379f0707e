; passes: elim-avail-extern
; This copy may be the only one.
define linkonce_odr i32 @one() {
  ret i32 1
}
