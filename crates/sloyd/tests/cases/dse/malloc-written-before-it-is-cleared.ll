; passes: dse
; The memset undoes what the call wrote.
define ptr @f(i64 %n) {
  %p = call ptr @malloc(i64 %n)
  call void @keep(ptr %p)
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
  ret ptr %p
}

declare void @keep(ptr)
declare noalias ptr @malloc(i64)
