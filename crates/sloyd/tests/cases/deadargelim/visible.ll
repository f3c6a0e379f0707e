; passes: deadargelim
; The signature stays, and the argument becomes poison.
define void @f(i32 noundef %idle) {
  ret void
}

define void @caller(i32 %a) {
  call void @f(i32 noundef %a)
  ret void
}
