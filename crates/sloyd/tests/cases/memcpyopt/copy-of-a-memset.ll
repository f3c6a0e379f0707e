; passes: memcpyopt
; The target is filled directly.
define void @f(ptr noalias %to) {
  %slot = alloca [32 x i8]
  call void @llvm.memset.p0.i64(ptr %slot, i8 7, i64 32, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 32, i1 false)
  ret void
}
