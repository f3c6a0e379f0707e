; Nothing is folded, and what is unused stays.
define void @f(double %x) strictfp {
  call double @llvm.experimental.constrained.fdiv(double 1.0, double 0.0, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  call i64 @llvm.experimental.constrained.fptoui(double %x, metadata !"fpexcept.strict") strictfp
  ret void
}
