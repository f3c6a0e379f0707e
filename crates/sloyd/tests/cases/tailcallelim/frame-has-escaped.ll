; passes: tailcallelim
; Both calls can reach the slot.
define void @f() {
  %slot = alloca i32
  call void @keep(ptr %slot)
  call void @anything()
  ret void
}

declare void @keep(ptr)
declare void @anything()
