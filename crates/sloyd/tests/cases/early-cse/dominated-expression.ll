; passes: early-cse
; The second product is the first.
define i32 @f(i32 %a, i1 %c) {
  %x = mul i32 %a, %a
  br i1 %c, label %then, label %else

then:
  %y = mul i32 %a, %a
  ret i32 %y

else:
  ret i32 %x
}
