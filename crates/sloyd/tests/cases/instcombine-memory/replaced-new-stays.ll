; passes: instcombine
; The program's own operator new is there to be called, though nothing reads the object.
@last = global i64 0

define ptr @_Znwm(i64 %size) nobuiltin {
  store i64 %size, ptr @last, align 4
  %p = call ptr @malloc(i64 %size)
  ret ptr %p
}

declare void @_ZdlPv(ptr) nobuiltin

define void @f() {
  %p = call dereferenceable(4) nonnull ptr @_Znwm(i64 4) builtin
  call void @_ZdlPv(ptr nonnull %p) builtin
  ret void
}

declare noalias ptr @malloc(i64)
