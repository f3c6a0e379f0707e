; passes: elim-avail-extern
; It becomes a declaration.
define available_externally i32 @one() {
  ret i32 1
}

define i32 @f() {
  %r = call i32 @one()
  ret i32 %r
}
