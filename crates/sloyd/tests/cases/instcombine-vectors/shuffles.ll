; passes: instcombine
declare void @keep(<4 x i16>)

define <4 x i16> @blend_of_a_sum_with_its_operand(<4 x i16> %v) {
  %sum = add nsw <4 x i16> %v, <i16 10, i16 20, i16 30, i16 40>
  %r = shufflevector <4 x i16> %sum, <4 x i16> %v, <4 x i32> <i32 0, i32 5, i32 6, i32 3>
  ret <4 x i16> %r
}

define <4 x i16> @blend_of_divisions_keeps_a_safe_divisor(<4 x i16> %v) {
  %a = udiv <4 x i16> %v, <i16 3, i16 5, i16 7, i16 9>
  %b = udiv <4 x i16> %v, <i16 11, i16 13, i16 15, i16 17>
  %r = shufflevector <4 x i16> %a, <4 x i16> %b, <4 x i32> <i32 0, i32 poison, i32 6, i32 3>
  ret <4 x i16> %r
}

define <2 x float> @lane_that_was_not_multiplied_may_be_infinite(<2 x float> nofpclass(nan) %v) {
  %scaled = fmul ninf <2 x float> %v, splat (float 3.0)
  %r = shufflevector <2 x float> %scaled, <2 x float> %v, <2 x i32> <i32 0, i32 3>
  ret <2 x float> %r
}

define <4 x i16> @shuffle_goes_after_a_constant(<4 x i16> %v) {
  %turned = shufflevector <4 x i16> %v, <4 x i16> poison, <4 x i32> <i32 2, i32 3, i32 0, i32 1>
  %r = xor <4 x i16> %turned, <i16 1, i16 2, i16 4, i16 8>
  ret <4 x i16> %r
}

define <4 x i16> @dropped_lanes_are_not_divided_by(<4 x i16> %v) {
  %spread = shufflevector <4 x i16> %v, <4 x i16> poison, <4 x i32> zeroinitializer
  %r = udiv <4 x i16> splat (i16 100), %spread
  ret <4 x i16> %r
}

define <2 x i8> @poison_condition_stays_out_of_constant_lanes(i1 %c, <2 x i8> %v) {
  %chosen = select i1 %c, <2 x i8> %v, <2 x i8> <i8 6, i8 6>
  %r = shufflevector <2 x i8> %chosen, <2 x i8> <i8 1, i8 2>, <2 x i32> <i32 3, i32 0>
  ret <2 x i8> %r
}

define <4 x i16> @moved_lanes_of_a_shorter_vector(<4 x i16> %into, <2 x i16> %from) {
  %lane = extractelement <2 x i16> %from, i64 1
  %r = insertelement <4 x i16> %into, i16 %lane, i64 2
  ret <4 x i16> %r
}

define <2 x i16> @lanes_are_computed_in_the_wanted_order(i16 %a, i16 %b) {
  %first = insertelement <2 x i16> poison, i16 %a, i64 0
  %both = insertelement <2 x i16> %first, i16 %b, i64 1
  %masked = and <2 x i16> %both, <i16 15, i16 240>
  %r = shufflevector <2 x i16> %masked, <2 x i16> poison, <2 x i32> <i32 1, i32 0>
  ret <2 x i16> %r
}

define <vscale x 2 x i32> @reversals_cancel(<vscale x 2 x i32> %a, <vscale x 2 x i32> %b) {
  %x = call <vscale x 2 x i32> @llvm.vector.reverse(<vscale x 2 x i32> %a)
  %y = call <vscale x 2 x i32> @llvm.vector.reverse(<vscale x 2 x i32> %b)
  %difference = sub <vscale x 2 x i32> %x, %y
  %r = call <vscale x 2 x i32> @llvm.vector.reverse(<vscale x 2 x i32> %difference)
  ret <vscale x 2 x i32> %r
}

define i8 @product_of_three_minus_ones_is_negative(<3 x i1> %truths) {
  %wide = sext <3 x i1> %truths to <3 x i8>
  %r = call i8 @llvm.vector.reduce.mul(<3 x i8> %wide)
  ret i8 %r
}

define i8 @narrow_undef_index_is_in_range() {
  %r = extractelement <2 x i8> <i8 3, i8 4>, i1 undef
  ret i8 %r
}

define void @masked_accesses(ptr %p, ptr dereferenceable(8) align 2 %q, <4 x i1> %mask, <4 x i16> %v) {
  %some = call <4 x i16> @llvm.masked.load(ptr align 2 %q, <4 x i1> %mask, <4 x i16> %v)
  call void @llvm.masked.store(<4 x i16> %some, ptr align 2 %p, <4 x i1> splat (i1 true))
  call void @llvm.masked.store(<4 x i16> %v, ptr align 2 %q, <4 x i1> zeroinitializer)
  %unsure = call <4 x i16> @llvm.masked.load(ptr align 2 %p, <4 x i1> %mask, <4 x i16> %v)
  call void @keep(<4 x i16> %unsure)
  ret void
}
