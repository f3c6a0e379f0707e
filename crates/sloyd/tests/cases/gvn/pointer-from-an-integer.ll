; passes: gvn
; An integer does not say what a pointer is based on.
define ptr @f(ptr %p, i64 %x) {
  store i64 %x, ptr %p
  %v = load ptr, ptr %p
  ret ptr %v
}
