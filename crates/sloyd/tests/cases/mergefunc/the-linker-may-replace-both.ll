; passes: mergefunc
; Another module's @a need not do what @b does, so neither calls the other.
$a = comdat any
$b = comdat any

define weak_odr i32 @a(i32 %x) comdat {
  %y = mul i32 %x, %x
  %z = add i32 %y, 1
  ret i32 %z
}

define linkonce_odr i32 @b(i32 %x) comdat {
  %y = mul i32 %x, %x
  %z = add i32 %y, 1
  ret i32 %z
}

define i32 @user(i32 %x) {
  %y = call i32 @b(i32 %x)
  ret i32 %y
}
