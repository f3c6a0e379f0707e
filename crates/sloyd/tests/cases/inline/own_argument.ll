; passes: inline
; In an unreachable block, a call may take its own result.
define i32 @same(i32 %x) {
  ret i32 %x
}

define i32 @same_later(i32 %x) {
entry:
  br label %end
end:
  ret i32 %x
}

define i32 @f() {
entry:
  ret i32 0
nowhere:
  %a = call i32 @same(i32 %a)
  %b = call i32 @same_later(i32 %b)
  %sum = add i32 %a, %b
  ret i32 %sum
}
