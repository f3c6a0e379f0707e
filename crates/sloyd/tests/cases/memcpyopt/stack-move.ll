; passes: memcpyopt
; The source is dead after the copy, so the target may escape.
define void @f() {
  %a = alloca [32 x i8], align 4
  %b = alloca [32 x i8], align 8
  call void @llvm.lifetime.start.p0(ptr %a)
  store i32 1, ptr %a
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 32, i1 false)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @keep(ptr %b)
  call void @llvm.lifetime.end.p0(ptr %b)
  ret void
}

declare void @keep(ptr)
