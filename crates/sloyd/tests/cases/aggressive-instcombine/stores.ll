; passes: aggressive-instcombine
; The low half of a word, byte by byte.
define void @f(ptr %p, i32 %x) {
  %q = getelementptr i8, ptr %p, i64 1
  %a = trunc i32 %x to i8
  store i8 %a, ptr %p
  %s = lshr i32 %x, 8
  %b = trunc i32 %s to i8
  store i8 %b, ptr %q
  ret void
}
