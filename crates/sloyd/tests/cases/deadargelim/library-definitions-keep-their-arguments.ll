; passes: deadargelim
; To free poison is undefined, even where the definition ignores its parameter.
target triple = "x86_64-unknown-linux-gnu"

define dso_local void @_ZdlPv(ptr %p) nobuiltin noinline {
  call void @anything()
  ret void
}

define dso_local void @free(ptr %p) noinline {
  call void @anything()
  ret void
}

define dso_local i64 @strlen(ptr %p) noinline {
  ret i64 0
}

define i32 @f(ptr %p) {
  call void @_ZdlPv(ptr %p) builtin
  ret i32 1
}

define i32 @g(ptr %p) {
  call void @free(ptr %p)
  ret i32 1
}

declare void @anything()
