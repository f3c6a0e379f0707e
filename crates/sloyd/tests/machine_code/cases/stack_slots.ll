declare void @use(ptr)

define void @shared() {
  %first = alloca [64 x i8]
  %second = alloca [32 x i8]
  call void @llvm.lifetime.start(ptr %first)
  call void @use(ptr %first)
  call void @llvm.lifetime.end(ptr %first)
  call void @llvm.lifetime.start(ptr %second)
  call void @use(ptr %second)
  call void @llvm.lifetime.end(ptr %second)
  ret void
}

; The array is not hidden in the struct's slot, and so still gets its guard.
define void @guarded() ssp {
  %fields = alloca { i64, i64, i64, i64, i64 }
  %text = alloca [16 x i8]
  call void @llvm.lifetime.start(ptr %fields)
  call void @use(ptr %fields)
  call void @llvm.lifetime.end(ptr %fields)
  call void @llvm.lifetime.start(ptr %text)
  call void @use(ptr %text)
  call void @llvm.lifetime.end(ptr %text)
  ret void
}
