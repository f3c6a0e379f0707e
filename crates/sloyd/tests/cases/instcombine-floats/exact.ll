; passes: instcombine
declare void @keep(double)

define float @shared_extension_may_drop_a_payload(float %x) {
  %wide = fpext float %x to double
  call void @keep(double %wide)
  %r = fptrunc double %wide to float
  ret float %r
}

; Halfway between 1 and the next half is 1 + 2^-11, which rounds to the even 1.
define i1 @compared_before_rounding(float %x) {
  %narrow = fptrunc float %x to half
  %r = fcmp ogt half %narrow, 1.0
  ret i1 %r
}

define i32 @conversion_sees_no_sign_of_zero(float %x) {
  %below = fcmp olt float %x, 0.0
  %negated = fneg float %x
  %magnitude = select i1 %below, float %negated, float %x
  %r = fptosi float %magnitude to i32
  ret i32 %r
}

define float @flushed_operand() "denormal-fp-math"="preserve-sign,preserve-sign" {
  %r = fmul float 0xB6A0000000000000, 4.0
  ret float %r
}

define float @unknown_flushing() "denormal-fp-math"="dynamic,dynamic" {
  %r = fmul float 0xB6A0000000000000, 4.0
  ret float %r
}

define i1 @subnormals_count_as_zero(float %x) "denormal-fp-math"="ieee,positive-zero" {
  %r = call i1 @llvm.is.fpclass(float %x, i32 240)
  ret i1 %r
}

define float @rounded_upward() strictfp {
  %r = call float @llvm.experimental.constrained.fadd.f32(float 0x4170000000000000, float 1.0, metadata !"round.upward", metadata !"fpexcept.ignore") strictfp
  ret float %r
}

define float @sign_of_zero_depends_on_the_mode() strictfp {
  %r = call float @llvm.experimental.constrained.fsub.f32(float 1.0, float 1.0, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  ret float %r
}
