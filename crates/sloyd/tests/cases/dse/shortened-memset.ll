; passes: dse
; The last eight bytes are overwritten.
define void @f(ptr %p) {
  call void @llvm.memset.p0.i64(ptr align 8 %p, i8 0, i64 32, i1 false)
  %last = getelementptr i8, ptr %p, i64 24
  store i64 1, ptr %last
  ret void
}
