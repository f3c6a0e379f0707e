; passes: memcpyopt
; The call may write %a through @g, though that was set before the lifetime began.
@g = global ptr null

define i32 @f() {
  %a = alloca i32
  %b = alloca i32
  store ptr %a, ptr @g
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  store i32 1, ptr %a
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 4, i1 false)
  call void @anything()
  %v = load i32, ptr %b
  ret i32 %v
}

declare void @anything()
