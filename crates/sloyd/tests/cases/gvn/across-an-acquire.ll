; passes: gvn
; Another thread's store may become visible.
define i32 @f(ptr %p, ptr noalias %flag) {
  %a = load i32, ptr %p
  %seen = load atomic i32, ptr %flag acquire, align 4
  %b = load i32, ptr %p
  %r = sub i32 %a, %b
  ret i32 %r
}
