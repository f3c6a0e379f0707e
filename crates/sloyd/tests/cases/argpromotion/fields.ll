; passes: argpromotion
; The inner function goes first, and then the outer one only loads too. A loaded pointer is argument memory now.
define internal void @outer(ptr %p) {
  call void @inner(ptr %p)
  ret void
}

define internal void @inner(ptr %p) memory(readwrite, argmem: read) {
  %q = getelementptr i8, ptr %p, i64 8
  %n = load i32, ptr %q
  %t = load ptr, ptr %p
  store i32 %n, ptr %t
  ret void
}

define void @caller(ptr %p) {
  call void @outer(ptr %p)
  ret void
}
