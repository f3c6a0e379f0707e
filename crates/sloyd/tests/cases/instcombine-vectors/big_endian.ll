; passes: instcombine
target datalayout = "E-n8:16:32"

define i8 @first_lane_is_the_high_byte(i32 %word) {
  %bytes = bitcast i32 %word to <4 x i8>
  %r = extractelement <4 x i8> %bytes, i64 0
  ret i8 %r
}

define i16 @low_half_is_the_second_lane(<2 x i32> %v) {
  %lane = extractelement <2 x i32> %v, i64 1
  %r = trunc i32 %lane to i16
  ret i16 %r
}

define <2 x i16> @assembled_from_halves(i16 %high, i16 %low) {
  %a = zext i16 %high to i32
  %b = zext i16 %low to i32
  %shifted = shl i32 %a, 16
  %word = or i32 %shifted, %b
  %r = bitcast i32 %word to <2 x i16>
  ret <2 x i16> %r
}

define <3 x i8> @extended_as_an_integer(<2 x i8> %v) {
  %bits = bitcast <2 x i8> %v to i16
  %wide = zext i16 %bits to i24
  %r = bitcast i24 %wide to <3 x i8>
  ret <3 x i8> %r
}

define <2 x i8> @odd_lanes_are_the_low_bytes(<2 x i16> %v) {
  %bytes = bitcast <2 x i16> %v to <4 x i8>
  %r = shufflevector <4 x i8> %bytes, <4 x i8> poison, <2 x i32> <i32 1, i32 3>
  ret <2 x i8> %r
}
