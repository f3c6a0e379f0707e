; passes: argpromotion
; The load may not run, but is safe at the call.
define internal i32 @f(ptr dereferenceable(4) %p, i1 %c) {
  br i1 %c, label %arm, label %exit

arm:
  %v = load i32, ptr %p
  ret i32 %v

exit:
  ret i32 0
}

define i32 @caller(ptr %p, i1 %c) {
  %r = call i32 @f(ptr %p, i1 %c)
  ret i32 %r
}
