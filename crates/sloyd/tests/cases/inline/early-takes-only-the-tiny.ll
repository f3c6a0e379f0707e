; passes: inline<early>
; The larger callee has two uses, so it waits for the main inliner.
define linkonce_odr i32 @tiny(i32 %x) {
  %r = add i32 %x, 1
  ret i32 %r
}

define linkonce_odr void @larger(i32 %x) {
  call void @use(i32 %x)
  call void @use(i32 %x)
  call void @use(i32 %x)
  ret void
}

define void @f(i32 %x) {
  %y = call i32 @tiny(i32 %x)
  %z = call i32 @tiny(i32 %y)
  call void @larger(i32 %y)
  call void @larger(i32 %z)
  ret void
}

declare void @use(i32)
