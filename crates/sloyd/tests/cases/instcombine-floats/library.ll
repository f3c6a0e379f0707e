; passes: instcombine
target triple = "x86_64-unknown-linux-gnu"

declare double @pow(double, double)
declare double @exp2(double)
declare double @log(double)
declare double @sin(double)
declare double @sqrt(double)
declare double @floor(double)
declare double @fmod(double, double)

define double @constants_fold_and_their_calls_go() {
  %root = call double @sqrt(double 2.25)
  %r = call double @pow(double %root, double 3.0)
  ret double %r
}

define double @an_error_is_left_to_set_errno() {
  %r = call double @log(double 0.0)
  ret double %r
}

define double @not_builtin(double %x) {
  %r = call double @floor(double %x) nobuiltin
  ret double %r
}

define double @root_of_minus_infinity_would_set_errno(double %x) {
  %r = call double @pow(double %x, double 0.5)
  ret double %r
}

define double @half_power(double %x) {
  %r = call ninf double @pow(double %x, double 0.5)
  ret double %r
}

define double @square_of_undef_is_not_negative(double %x, double noundef %y) {
  %a = call double @pow(double %x, double 2.0) memory(none)
  %b = call ninf double @pow(double %y, double 2.0)
  %r = fadd double %a, %b
  ret double %r
}

define double @only_exact_products_replace_the_base(double %x) {
  %exact = call ninf double @pow(double 16.0, double %x)
  %rounded = call double @pow(double 8.0, double %x)
  %r = fadd double %exact, %rounded
  ret double %r
}

define double @whole_power_of_two(i16 %n) {
  %x = sitofp i16 %n to double
  %r = call double @exp2(double %x)
  ret double %r
}

define double @odd_function(double %x) {
  %negated = fneg double %x
  %r = call double @sin(double %negated)
  ret double %r
}

define float @single_precision_root(float %x) {
  %wide = fpext float %x to double
  %root = call double @sqrt(double %wide)
  %r = fptrunc double %root to float
  ret float %r
}

define float @sinf(float %x) {
  %wide = fpext float %x to double
  %sine = call fast double @sin(double %wide)
  %r = fptrunc double %sine to float
  ret float %r
}

define double @remainder_of_a_nan_is_no_poison(double nofpclass(inf) %x) {
  %r = call double @fmod(double %x, double 3.0)
  ret double %r
}

; 127 + 127 does not fit, and 127 does not overflow a double.
define double @two_scalings_by_narrow_exponents(double %x, i8 range(i8 0, -128) %m, i8 range(i8 0, -128) %n) {
  %once = call double @llvm.ldexp(double %x, i8 %m)
  %twice = call double @llvm.ldexp(double %once, i8 %n)
  ret double %twice
}

define double @two_scalings_by_wide_exponents(double %x, i16 range(i16 0, -32768) %m, i16 range(i16 0, -32768) %n) {
  %once = call double @llvm.ldexp(double %x, i16 %m)
  %twice = call double @llvm.ldexp(double %once, i16 %n)
  ret double %twice
}

define double @square_that_may_set_errno(double %x) {
  %r = call double @pow(double %x, double 2.0)
  ret double %r
}
