; passes: memcpyopt
; The original no longer has the bytes.
define void @f(ptr noalias %to, ptr noalias %from) {
  %slot = alloca [32 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 32, i1 false)
  store i8 0, ptr %from
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 32, i1 false)
  ret void
}
