; passes: inline
; The linker may choose another body.
define weak i32 @one() {
  ret i32 1
}

define i32 @f() {
  %r = call i32 @one()
  ret i32 %r
}
