; passes: deadargelim
; The function must return what the deoptimization gives.
define internal i32 @g() {
  %r = call i32 (...) @llvm.experimental.deoptimize.i32() [ "deopt"() ]
  ret i32 %r
}

define void @f() {
  %r = call i32 @g()
  ret void
}

declare i32 @llvm.experimental.deoptimize.i32(...)
