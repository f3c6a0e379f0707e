; passes: dse
; Nothing can read freed memory.
define void @f(ptr %p) {
  store i32 1, ptr %p
  call void @free(ptr %p) nounwind
  ret void
}

declare void @free(ptr)
