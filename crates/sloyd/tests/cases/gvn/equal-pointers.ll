; passes: gvn
; Equal addresses may be based on different objects.
define ptr @f(ptr %p, ptr %q) {
  %is = icmp eq ptr %p, %q
  br i1 %is, label %yes, label %no

yes:
  ret ptr %q

no:
  ret ptr null
}
