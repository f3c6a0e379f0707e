; passes: reassociate
; Their sums depend on the order.
define float @f(float %a) {
  %x = fadd float %a, 1.0
  %z = fadd float %x, 2.0
  ret float %z
}
