; With every lane active, an expanding load is a plain one, whose lanes lie without padding.
; prints: 2
@format = constant [3 x i8] c"%d\00"
@lanes = global <4 x i24> <i24 1, i24 2, i24 3, i24 4>
declare i32 @printf(ptr, ...)

define i32 @main() {
  %all = call <4 x i24> @llvm.masked.expandload.v4i24(ptr @lanes, <4 x i1> splat (i1 true), <4 x i24> poison)
  %second = extractelement <4 x i24> %all, i64 1
  %wide = zext i24 %second to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %wide)
  ret i32 0
}
