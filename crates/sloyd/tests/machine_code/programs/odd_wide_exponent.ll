; An exponent stays odd though no float holds it, and an exact conversion raises nothing.
; prints: -1 3 0
@exponent = global i64 9007199254740993
@three = global half 3.0
@format = constant [9 x i8] c"%d %d %d\00"
declare i32 @feclearexcept(i32)
declare i32 @fetestexcept(i32)
declare i32 @printf(ptr, ...)

define i32 @power(i64 %exponent) noinline {
  %power = call double @llvm.powi.f64.i64(double -1.0, i64 %exponent)
  %whole = fptosi double %power to i32
  ret i32 %whole
}

define i32 @main() strictfp {
  %exponent = load volatile i64, ptr @exponent
  %power = call i32 @power(i64 %exponent) strictfp
  call i32 @feclearexcept(i32 61) strictfp
  %half = load volatile half, ptr @three
  %wide = call i128 @llvm.experimental.constrained.fptosi.i128.f16(half %half, metadata !"fpexcept.strict") strictfp
  %raised = call i32 @fetestexcept(i32 61) strictfp
  %narrow = trunc i128 %wide to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %power, i32 %narrow, i32 %raised) strictfp
  ret i32 0
}
