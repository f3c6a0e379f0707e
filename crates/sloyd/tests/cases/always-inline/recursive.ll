; passes: always-inline
; It could never end.
define i32 @again(i32 %x) alwaysinline {
  %r = call i32 @again(i32 %x)
  ret i32 %r
}

define i32 @f() {
  %r = call i32 @again(i32 1)
  ret i32 %r
}
