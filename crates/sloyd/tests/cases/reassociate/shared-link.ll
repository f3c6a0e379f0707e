; passes: reassociate
; The inner sum is needed as it is.
define i32 @f(i32 %a) {
  %x = add i32 %a, 1
  call void @use(i32 %x)
  %z = add i32 %x, 2
  ret i32 %z
}

declare void @use(i32)
