; passes: function-attrs
; The callee owns the argument's memory, so it counts as written.
define i32 @f(ptr inalloca(i32) %p) {
  %v = load i32, ptr %p
  ret i32 %v
}
