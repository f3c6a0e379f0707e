; passes: instcombine
define float @like_terms(float %x, float %y) {
  %a = fmul reassoc nsz float %x, 6.0
  %b = fsub reassoc nsz float %y, %x
  %r = fadd reassoc nsz float %a, %b
  ret float %r
}

define float @each_part_needs_the_licence(float %x) {
  %a = fadd float %x, 6.0
  %r = fadd fast float %a, 7.0
  ret float %r
}

define float @common_divisor(float %x, float %y, float %z) {
  %a = fdiv fast float %x, %z
  %b = fdiv fast float %y, %z
  %r = fsub fast float %a, %b
  ret float %r
}

define float @constant_goes_inside(float %x) {
  %a = fsub reassoc float 5.0, %x
  %r = fmul reassoc float %a, 4.0
  ret float %r
}

define double @division_by_an_exponential(double %x, double %y) {
  %e = call fast double @llvm.exp(double %y)
  %r = fdiv fast double %x, %e
  ret double %r
}

define double @exponents_that_may_overflow_stay_apart(double %x, i32 %m, i32 %n) {
  %a = call fast double @llvm.powi(double %x, i32 %m)
  %b = call fast double @llvm.powi(double %x, i32 %n)
  %r = fmul fast double %a, %b
  ret double %r
}
