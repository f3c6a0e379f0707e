; passes: memcpyopt
; The source may be null, and the call is promised that its argument is not.
define void @f(ptr %p) null_pointer_is_valid {
  %b = alloca i8
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %p, i64 1, i1 false)
  %v = call i32 @peek(ptr nonnull noundef captures(none) %b)
  call void @use(i32 %v)
  ret void
}

declare void @use(i32)
declare i32 @peek(ptr) nounwind willreturn memory(read)
