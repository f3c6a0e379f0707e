declare i256 @wide(i96, i24 signext)

define signext i7 @promoted(i7 %x) {
  ret i7 %x
}

define i256 @forwards_its_result(i96 %x, i24 %y) {
  %r = tail call i256 @wide(i96 %x, i24 signext %y)
  ret i256 %r
}

define i64 @takes_a_result_from_memory() {
  %r = tail call i256 @wide(i96 1, i24 signext -1)
  %low = trunc i256 %r to i64
  ret i64 %low
}

define i24 @assembly(<3 x float> %v) {
  %r = call i24 asm "", "=r,x"(<3 x float> %v)
  ret i24 %r
}
