; passes: dse
; A handler in the caller may read the first store.
define void @f(ptr %p) {
  store i32 1, ptr %p
  call void @may_throw()
  store i32 2, ptr %p
  ret void
}

declare void @may_throw() memory(none)
