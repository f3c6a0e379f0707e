define <16 x i8> @average(<16 x i8> %a, <16 x i8> %b) {
  %x = zext <16 x i8> %a to <16 x i16>
  %y = zext <16 x i8> %b to <16 x i16>
  %sum = add <16 x i16> %x, %y
  %biased = add <16 x i16> %sum, splat (i16 1)
  %half = lshr <16 x i16> %biased, splat (i16 1)
  %r = trunc <16 x i16> %half to <16 x i8>
  ret <16 x i8> %r
}

define i32 @sum_of_bytes(<16 x i8> %a) {
  %x = zext <16 x i8> %a to <16 x i32>
  %r = call i32 @llvm.vector.reduce.add(<16 x i32> %x)
  ret i32 %r
}

define i16 @a_lane_is_used_too(<8 x i8> %a, ptr %p) {
  %x = zext <8 x i8> %a to <8 x i16>
  store <8 x i16> %x, ptr %p
  %r = call i16 @llvm.vector.reduce.add(<8 x i16> %x)
  ret i16 %r
}
