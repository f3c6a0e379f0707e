; passes: sroa
; A load that goes round the two slots finds the value that it started from.
define i64 @f(ptr %p) {
entry:
  %a = alloca [16 x i8]
  %b = alloca [16 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %p, i64 16, i1 false)
  br label %loop

loop:
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  %c = call i1 @more()
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %b, i64 16, i1 false)
  br i1 %c, label %loop, label %exit

exit:
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %b, i64 16, i1 false)
  %v = load i64, ptr %a
  ret i64 %v
}

declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
