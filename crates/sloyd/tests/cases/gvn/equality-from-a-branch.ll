; passes: gvn
; In the true arm, x is 7.
define i32 @f(i32 %x) {
  %is = icmp eq i32 %x, 7
  br i1 %is, label %yes, label %no

yes:
  ret i32 %x

no:
  ret i32 0
}
