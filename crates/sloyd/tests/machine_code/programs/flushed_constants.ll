; With subnormals taken for zeros, a subnormal constant equals zero, and zero is its canonical form.
; prints: 1 0
@format = constant [6 x i8] c"%d %d\00"
@flushing = constant i32 u0x9FC0
declare i32 @printf(ptr, ...)

define i32 @main() {
  call void @llvm.x86.sse.ldmxcsr(ptr @flushing)
  call void @show()
  ret i32 0
}

define void @show() noinline "denormal-fp-math"="preserve-sign,preserve-sign" {
  %equal = fcmp oeq <2 x float> splat (float 0x36A0000000000000), zeroinitializer
  %lane = extractelement <2 x i1> %equal, i64 0
  %is_zero = zext i1 %lane to i32
  %canonical = call float @llvm.canonicalize.f32(float 0x36A0000000000000)
  %bits = bitcast float %canonical to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %is_zero, i32 %bits)
  ret void
}
