; passes: gvn
; Around the loop, a load of the copy is a load of the original, which is a copy again.
define i8 @shifts(i1 %again) {
entry:
  %slot = alloca [2 x i8]
  store i16 0, ptr %slot, align 1
  br label %loop
loop:
  %v = load i8, ptr %slot
  %second = getelementptr i8, ptr %slot, i64 1
  %w = load i8, ptr %second
  %result = add i8 %v, %w
  call void @llvm.memmove.p0.p0.i64(ptr %slot, ptr %slot, i64 2, i1 false)
  br i1 %again, label %loop, label %end
end:
  ret i8 %result
}
