; passes: dse
; The new length is still a whole number of elements.
define void @f(ptr %p) {
  call void @llvm.memset.element.unordered.atomic.p0.i64(ptr align 4 %p, i8 0, i64 32, i32 4)
  %tail = getelementptr i8, ptr %p, i64 26
  store i48 1, ptr %tail
  ret void
}
