; passes: memcpyopt
; One call only reads the copy, and the other copies it again.
define void @f(ptr %p) {
  %t = alloca [32 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %t, ptr align 8 %p, i64 32, i1 false)
  call i32 @memcmp(ptr %t, ptr %p, i64 32)
  call void @keep(ptr byval([32 x i8]) align 8 %t)
  ret void
}

declare void @keep(ptr)
declare i32 @memcmp(ptr captures(none), ptr captures(none), i64) nounwind willreturn memory(argmem: read)
