; passes: sroa<freeze-copies>
; A tag is put into its word, and a pointer that is stored becomes a word.
define void @f(ptr %p, ptr %q, i1 %c) {
  %a = alloca [16 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr align 8 %p, i64 16, i1 false)
  br i1 %c, label %arm, label %join

arm:
  store i8 3, ptr %a
  %g = getelementptr i8, ptr %a, i64 8
  store ptr %p, ptr %g
  br label %join

join:
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %q, ptr %a, i64 16, i1 false)
  ret void
}
