; passes: float2int
; Nothing here can be rounded.
define i16 @f(i8 %a, i8 %b) {
  %x = uitofp i8 %a to float
  %y = sitofp i8 %b to float
  %m = fmul float %x, 3.0
  %s = fsub float %m, %y
  %r = fptosi float %s to i16
  ret i16 %r
}

define i1 @compared(i32 %a, i32 %b) {
  %x = uitofp i32 %a to double
  %y = sitofp i32 %b to double
  %r = fcmp ult double %x, %y
  ret i1 %r
}
