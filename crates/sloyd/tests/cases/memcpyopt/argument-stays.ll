; passes: memcpyopt
; The call may change the original, or the original is less aligned.
define void @f(ptr %p) {
  %t = alloca [32 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %t, ptr align 8 %p, i64 32, i1 false)
  call void @keep(ptr readonly captures(none) %t)
  ret void
}

define void @aligned(ptr %p) {
  %t = alloca [32 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %t, ptr align 4 %p, i64 32, i1 false)
  call void @keep(ptr byval([32 x i8]) align 8 %t)
  ret void
}

declare void @keep(ptr)
