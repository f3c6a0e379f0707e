; passes: sroa<freeze-copies>
; So many words would only be spilled.
define void @f(ptr %p, ptr %q) {
  %a = alloca [72 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %a, ptr %p, i64 72, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr align 8 %a, i64 72, i1 false)
  ret void
}
