; passes: early-cse
; Nothing sees the first store.
define void @f(ptr %p) {
  store i32 1, ptr %p
  store i32 2, ptr %p
  ret void
}
