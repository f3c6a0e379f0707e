; passes: sroa<freeze-copies>
; The bytes may be a pointer that no integer can stand for.
target datalayout = "ni:1"

define void @f(ptr %p, ptr %q) {
  %a = alloca [8 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %a, ptr %p, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr align 8 %a, i64 8, i1 false)
  ret void
}
