; passes: instcombine

define <4 x i32> @shift_by_a_constant(<4 x i32> %x) {
  %r = call <4 x i32> @llvm.x86.sse2.pslli.d(<4 x i32> %x, i32 3)
  ret <4 x i32> %r
}

define <4 x i32> @shift_that_may_be_too_far_stays(<4 x i32> %x, i32 %n) {
  %r = call <4 x i32> @llvm.x86.sse2.pslli.d(<4 x i32> %x, i32 %n)
  ret <4 x i32> %r
}

define <16 x i32> @two_tables(<16 x i32> %a, <16 x i32> %b) {
  %r = call <16 x i32> @llvm.x86.avx512.vpermi2var.d.512(<16 x i32> %a, <16 x i32> splat (i32 49), <16 x i32> %b)
  ret <16 x i32> %r
}

define i32 @no_carry_in(i32 %a, i32 %b) {
  %pair = call { i8, i32 } @llvm.x86.addcarry.32(i8 0, i32 %a, i32 %b)
  %sum = extractvalue { i8, i32 } %pair, 1
  ret i32 %sum
}

define <8 x i8> @table_gives_zero_past_its_end(<16 x i8> %table) {
  %r = call <8 x i8> @llvm.aarch64.neon.tbl1.v8i8(<16 x i8> %table, <8 x i8> <i8 7, i8 6, i8 15, i8 16, i8 -1, i8 2, i8 1, i8 0>)
  ret <8 x i8> %r
}

define <4 x i32> @long_product_by_one(<4 x i16> %x) {
  %r = call <4 x i32> @llvm.aarch64.neon.smull.v4i32(<4 x i16> splat (i16 1), <4 x i16> %x)
  ret <4 x i32> %r
}

define <4 x i32> @long_product_of_constants() {
  %r = call <4 x i32> @llvm.aarch64.neon.umull.v4i32(<4 x i16> splat (i16 -1), <4 x i16> splat (i16 2))
  ret <4 x i32> %r
}

define <16 x i8> @round_takes_the_key(<16 x i8> %data, <16 x i8> %key) {
  %mixed = xor <16 x i8> %data, %key
  %r = call <16 x i8> @llvm.aarch64.crypto.aese(<16 x i8> %mixed, <16 x i8> zeroinitializer)
  ret <16 x i8> %r
}

define <1 x i64> @mmx_has_other_lanes(<1 x i64> %x) {
  %reversed = call <1 x i64> @llvm.x86.ssse3.pshuf.b(<1 x i64> %x, <1 x i64> <i64 283686952306183>)
  %scaled = call <1 x i64> @llvm.x86.ssse3.pmul.hr.sw(<1 x i64> <i64 1073758208>, <1 x i64> <i64 1073758208>)
  %r = xor <1 x i64> %reversed, %scaled
  ret <1 x i64> %r
}
