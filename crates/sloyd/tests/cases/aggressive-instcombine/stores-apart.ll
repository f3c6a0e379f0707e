; passes: aggressive-instcombine
; The first byte must be there if the call throws.
define void @f(ptr %p, i32 %x) {
  %q = getelementptr i8, ptr %p, i64 1
  %a = trunc i32 %x to i8
  store i8 %a, ptr %p
  call void @may_throw()
  %s = lshr i32 %x, 8
  %b = trunc i32 %s to i8
  store i8 %b, ptr %q
  ret void
}

declare void @may_throw() memory(none)
