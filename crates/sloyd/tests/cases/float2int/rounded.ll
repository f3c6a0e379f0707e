; passes: float2int
; The product needs more than 24 bits, and a half is no integer.
define i32 @f(i16 %a) {
  %x = uitofp i16 %a to float
  %m = fmul float %x, %x
  %r = fptoui float %m to i32
  ret i32 %r
}

define i32 @half(i8 %a) {
  %x = uitofp i8 %a to float
  %m = fmul float %x, 0.5
  %r = fptoui float %m to i32
  ret i32 %r
}
