; passes: cgscc(inline,function(sroa,instcombine))
; Once the slot is gone the callee is known, and the passes run again.
define internal i32 @one() {
  ret i32 1
}

define i32 @f() {
  %slot = alloca ptr
  store ptr @one, ptr %slot
  %callee = load ptr, ptr %slot
  %r = call i32 %callee()
  ret i32 %r
}
