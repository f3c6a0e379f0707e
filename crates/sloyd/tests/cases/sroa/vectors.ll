; passes: sroa
define <4 x float> @halves(<2 x float> %low, ptr %high) {
  %slot = alloca <4 x float>
  store <2 x float> %low, ptr %slot
  %upper = getelementptr i8, ptr %slot, i64 8
  call void @llvm.memcpy.p0.p0.i64(ptr %upper, ptr %high, i64 8, i1 false)
  %v = load <4 x float>, ptr %slot
  ret <4 x float> %v
}

; With lanes of 32 bits, a poison neighbour would reach the i16.
define i16 @lanes_as_narrow_as_the_read(<8 x i8> %bytes, ptr %out) {
  %slot = alloca i64
  store <8 x i8> %bytes, ptr %slot
  %wide = load <2 x i32>, ptr %slot
  store <2 x i32> %wide, ptr %out
  %third = getelementptr i8, ptr %slot, i64 4
  %v = load i16, ptr %third
  ret i16 %v
}

define ptr @pointer_stays_one(<2 x i64> %numbers, ptr %p) {
  %slot = alloca <2 x i64>
  store <2 x i64> %numbers, ptr %slot
  store ptr %p, ptr %slot
  %v = load ptr, ptr %slot
  ret ptr %v
}

define <3 x i16> @known_vscale(<vscale x 2 x i32> %x) vscale_range(2,2) {
  %slot = alloca <8 x i16>
  store <vscale x 2 x i32> %x, ptr %slot
  %all = load <8 x i16>, ptr %slot
  %v = load <3 x i16>, ptr %slot
  ret <3 x i16> %v
}

define <8 x i16> @unknown_vscale(<vscale x 2 x i32> %x) vscale_range(1,2) {
  %slot = alloca <8 x i16>
  store <vscale x 2 x i32> %x, ptr %slot
  %v = load <8 x i16>, ptr %slot
  ret <8 x i16> %v
}
