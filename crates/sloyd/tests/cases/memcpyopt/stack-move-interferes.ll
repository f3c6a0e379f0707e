; passes: memcpyopt
; The source is read after a call that may write the target, or its own address has escaped.
define i32 @f() {
  %a = alloca [32 x i8]
  %b = alloca [32 x i8]
  store i32 1, ptr %a
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 32, i1 false)
  call void @keep(ptr %b)
  %v = load i32, ptr %a
  ret i32 %v
}

define i32 @escaped() {
  %a = alloca [32 x i8]
  %b = alloca [32 x i8]
  call void @keep(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 32, i1 false)
  call void @anything()
  %v = load i32, ptr %b
  ret i32 %v
}

declare void @keep(ptr)
declare void @anything()
