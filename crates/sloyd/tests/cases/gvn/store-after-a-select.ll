; passes: gvn
; The store may change either arm.
define i32 @f(ptr %p, ptr %q, ptr %r) {
  %a = load i32, ptr %p
  %b = load i32, ptr %q
  %less = icmp slt i32 %a, %b
  %least = select i1 %less, ptr %p, ptr %q
  store i32 0, ptr %r
  %v = load i32, ptr %least
  ret i32 %v
}
