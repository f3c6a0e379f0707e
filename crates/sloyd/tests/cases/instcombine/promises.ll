; passes: instcombine
; What a call promises of an argument or of its result goes when a fold gives it other values.

define float @even_power_of_a_magnitude(float %x) {
  %magnitude = call float @llvm.fabs(float %x)
  %r = call float @llvm.powi(float nofpclass(nnorm) %magnitude, i32 6)
  ret float %r
}

define ptr @mask_of_a_masked_pointer(ptr %p, i64 %mask) {
  %aligned = call ptr @llvm.ptrmask(ptr %p, i64 -16)
  %r = call ptr @llvm.ptrmask(ptr align 16 %aligned, i64 %mask)
  ret ptr %r
}

define i8 @minimum_of_opposite_choices(i1 %c, i8 %x, i8 %y) {
  %first = select i1 %c, i8 %x, i8 %y
  %second = select i1 %c, i8 %y, i8 %x
  %r = call i8 @llvm.umin(i8 range(i8 0, 3) %first, i8 %second)
  ret i8 %r
}

define <2 x i32> @zeros_join_a_masked_load(ptr %p, <2 x i1> %mask) {
  %read = call range(i32 1, 9) <2 x i32> @llvm.masked.load(ptr align 4 %p, <2 x i1> %mask, <2 x i32> poison)
  %r = select <2 x i1> %mask, <2 x i32> %read, <2 x i32> zeroinitializer
  ret <2 x i32> %r
}
