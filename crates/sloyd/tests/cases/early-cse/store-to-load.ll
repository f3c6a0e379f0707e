; passes: early-cse
; The load gives what was stored.
define i32 @f(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %v = load i32, ptr %p
  ret i32 %v
}
