; passes: dse
; The memory is zero already.
define ptr @f() {
  %p = call ptr @calloc(i64 4, i64 8)
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 32, i1 false)
  ret ptr %p
}

declare noalias ptr @calloc(i64, i64)
