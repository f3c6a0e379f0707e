; Three bytes are read and written, and what a load has cleared is not cleared again.
define i32 @bit_field(ptr %p) {
  %old = load i24, ptr %p
  %field = lshr i24 %old, 5
  %r = zext i24 %field to i32
  %new = add i24 %old, 1
  store i24 %new, ptr %p
  ret i32 %r
}

; A poison lane must not spread to the one beside it.
define void @poison_beside_a_value(ptr %p, i4 %x) {
  %v = insertelement <2 x i4> poison, i4 %x, i32 0
  store <2 x i4> %v, ptr %p
  ret void
}
