; passes: function-attrs
; In LLVM 23, a function that lets another thread free memory is not `nofree`. Nothing is inferred of one that is `noipa`.
define void @releases(ptr %flag) {
  store atomic i32 1, ptr %flag release, align 4
  ret void
}

define void @stores(ptr %flag) {
  store i32 1, ptr %flag
  ret void
}

define void @opaque() noipa {
  ret void
}
