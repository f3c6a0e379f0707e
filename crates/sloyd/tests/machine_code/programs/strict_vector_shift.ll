; A shift of integers raises no exception, whatever lies in the unused lanes of its registers.
; prints: 8 0
@counts = global <4 x i32> <i32 2, i32 3, i32 99, i32 -7>
@format = constant [6 x i8] c"%d %d\00"
declare i32 @fetestexcept(i32)
declare i32 @printf(ptr, ...)

define i32 @main() strictfp {
  %all = load volatile <4 x i32>, ptr @counts
  %counts = shufflevector <4 x i32> %all, <4 x i32> poison, <2 x i32> <i32 0, i32 1>
  %shifted = shl <2 x i32> splat (i32 1), %counts
  %lane = extractelement <2 x i32> %shifted, i64 1
  %raised = call i32 @fetestexcept(i32 61) strictfp
  call i32 (ptr, ...) @printf(ptr @format, i32 %lane, i32 %raised) strictfp
  ret i32 0
}
