; passes: sroa
; The bytes stay in memory, and the loads read the source.
define ptr @f(ptr %p, ptr %q) {
  %a = alloca [16 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr align 8 %p, i64 16, i1 false)
  call void @anything()
  %g = getelementptr i8, ptr %a, i64 8
  %v = load ptr, ptr %g
  call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr %a, i64 16, i1 false)
  ret ptr %v
}

declare void @anything()
