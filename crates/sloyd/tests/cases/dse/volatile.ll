; passes: dse
; A volatile store always happens.
define void @f(ptr %p) {
  store volatile i32 1, ptr %p
  store i32 2, ptr %p
  ret void
}
