; passes: gvn
; The wider load may be poison for the sake of other bytes.
define i8 @f(ptr %p) {
  %wide = load i32, ptr %p
  call void @use(i32 %wide) memory(none)
  %v = load i8, ptr %p
  ret i8 %v
}

declare void @use(i32)
