; passes: memcpyopt
; What the call leaves unwritten is the last iteration's, which the target no longer has.
define void @f() {
entry:
  %to = alloca [32 x i8]
  %slot = alloca [32 x i8]
  br label %loop

loop:
  call void @make(ptr sret([32 x i8]) %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 32, i1 false)
  call void @keep(ptr %to)
  br label %loop
}

declare void @keep(ptr)
declare void @make(ptr sret([32 x i8]) captures(none)) nounwind willreturn memory(argmem: write)
