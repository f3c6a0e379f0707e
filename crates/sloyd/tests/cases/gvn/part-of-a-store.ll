; passes: gvn
; The third byte of the stored value.
define i8 @f(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %third = getelementptr i8, ptr %p, i64 2
  %v = load i8, ptr %third
  ret i8 %v
}
