; passes: tailcallelim
; The callee cannot see the slot.
define void @f() {
  %slot = alloca i32
  store volatile i32 0, ptr null
  store i32 1, ptr %slot
  call void @anything()
  ret void
}

declare void @anything()
