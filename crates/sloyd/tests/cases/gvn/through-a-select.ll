; passes: gvn
; Both arms have been loaded.
define i32 @f(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  %b = load i32, ptr %q
  %less = icmp slt i32 %a, %b
  %least = select i1 %less, ptr %p, ptr %q
  %v = load i32, ptr %least
  ret i32 %v
}
