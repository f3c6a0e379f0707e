; passes: instcombine
target triple = "x86_64-unknown-linux-gnu"

declare i32 @ffs(i32)

define i32 @of_defined(i32 %x) {
  %r = call i32 @ffs(i32 noundef %x)
  ret i32 %r
}

; The count and the test of zero must see one value.
define i32 @of_maybe_undef(i32 %x) {
  %r = call i32 @ffs(i32 %x)
  ret i32 %r
}
