; passes: argpromotion
; One load may not run, and the other may read what the function stores.
define internal i32 @guarded(ptr %p) {
  call void @may_throw()
  %v = load i32, ptr %p
  ret i32 %v
}

define internal i32 @clobbered(ptr %p, ptr %q) {
  store i32 1, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

define void @caller(ptr %p) {
  call i32 @guarded(ptr %p)
  call i32 @clobbered(ptr %p, ptr %p)
  ret void
}

declare void @may_throw() memory(none)
