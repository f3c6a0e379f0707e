; passes: memcpyopt
; The call builds its result in place.
define void @f() {
  %to = alloca [32 x i8]
  %slot = alloca [32 x i8]
  call void @make(ptr sret([32 x i8]) %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 32, i1 false)
  call void @keep(ptr %to)
  ret void
}

declare void @keep(ptr)
declare void @make(ptr sret([32 x i8]) captures(none)) nounwind willreturn memory(argmem: write)
