; passes: dse
declare void @keep(ptr)
declare void @anything()

; The first call cannot know of the slot, but the last can.
define void @escapes() {
  %slot = alloca i8
  store i8 1, ptr %slot
  call void @anything() nounwind
  store i8 2, ptr %slot
  call void @keep(ptr %slot)
  store i8 3, ptr %slot
  call void @anything() nounwind
  store i8 4, ptr %slot
  ret void
}

define void @merged(ptr %p) {
  store i32 0, ptr %p
  %second = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %second
  ret void
}

define void @shortened(ptr %p) {
  call void @llvm.memset.p0.i64(ptr align 8 dereferenceable(32) %p, i8 0, i64 32, i1 false)
  store i64 5, ptr %p
  ret void
}

define void @seen_by_a_handler(ptr %p) {
  store i8 1, ptr %p
  call void @anything() memory(none)
  store i8 2, ptr %p
  ret void
}
