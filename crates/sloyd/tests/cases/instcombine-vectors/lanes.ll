; passes: instcombine
define i8 @lane_through_shuffle(<3 x i8> %v, i8 %x) {
  %put = insertelement <3 x i8> %v, i8 %x, i32 2
  %turned = shufflevector <3 x i8> %put, <3 x i8> undef, <3 x i32> <i32 2, i32 0, i32 1>
  %first = extractelement <3 x i8> %turned, i32 0
  %second = extractelement <3 x i8> %turned, i32 1
  %r = sub i8 %first, %second
  ret i8 %r
}

define i16 @one_lane_of_a_product(<2 x i16> %v) {
  %product = mul <2 x i16> %v, <i16 5, i16 11>
  %r = extractelement <2 x i16> %product, i64 1
  ret i16 %r
}

define <2 x float> @moved_by_hand(<2 x float> %a, <2 x float> %b) {
  %x = extractelement <2 x float> %a, i64 1
  %y = extractelement <2 x float> %b, i64 0
  %half = insertelement <2 x float> poison, float %x, i64 0
  %r = insertelement <2 x float> %half, float %y, i64 1
  ret <2 x float> %r
}

; The lane of %b that the shuffle drops may be zero.
define <2 x i8> @division_stays_after_shuffles(<2 x i8> %a, <2 x i8> %b) {
  %x = shufflevector <2 x i8> %a, <2 x i8> poison, <2 x i32> zeroinitializer
  %y = shufflevector <2 x i8> %b, <2 x i8> poison, <2 x i32> zeroinitializer
  %r = udiv <2 x i8> %x, %y
  ret <2 x i8> %r
}

define <2 x i8> @sum_goes_before_shuffles(<2 x i8> %a, <2 x i8> %b) {
  %x = shufflevector <2 x i8> %a, <2 x i8> poison, <2 x i32> <i32 1, i32 0>
  %y = shufflevector <2 x i8> %b, <2 x i8> poison, <2 x i32> <i32 1, i32 0>
  %r = add <2 x i8> %x, %y
  ret <2 x i8> %r
}

; The two addresses are four bytes apart, whichever base is chosen.
define <2 x ptr> @lanes_share_one_undef_base() {
  %addresses = getelementptr i32, ptr undef, <2 x i64> <i64 0, i64 1>
  ret <2 x ptr> %addresses
}
