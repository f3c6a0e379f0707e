; passes: dse
; It must not come to call itself.
define ptr @calloc(i64 %count, i64 %size) {
  %n = mul i64 %count, %size
  %p = call ptr @malloc(i64 %n)
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
  ret ptr %p
}

declare noalias ptr @malloc(i64)
