; passes: inline
; The inlined store is still known to miss the load.
define internal void @copy(ptr noalias %to, ptr %from) {
  %v = load i32, ptr %from
  store i32 %v, ptr %to
  ret void
}

define void @f(ptr %p, ptr %q) {
  call void @copy(ptr %p, ptr %q)
  ret void
}
