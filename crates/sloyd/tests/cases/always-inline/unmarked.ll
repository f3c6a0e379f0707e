; passes: always-inline
; Only what is marked is inlined.
define internal i32 @one() {
  ret i32 1
}

define i32 @f() {
  %r = call i32 @one()
  ret i32 %r
}
