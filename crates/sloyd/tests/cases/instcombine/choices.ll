; passes: instcombine
; Both factors are one zero, of either sign, so the product is positive. The arm must not become a zero of its own.
define float @one_zero_for_all_uses(i1 %c, float %x, float %y) {
  %v = select i1 %c, float 2.0, float %x
  %zero = fsub nsz float %v, %v
  %arm = select i1 %c, float %zero, float %y
  %r = fmul float %zero, %arm
  ret float %r
}

; The select stays as narrow as the scalar that it compares, and is not widened and narrowed in turn.
define <2 x i16> @vector_by_a_scalar_test(i8 %x, <2 x i8> %v) {
  %c = icmp slt i8 %x, 1
  %narrow = select i1 %c, <2 x i8> splat (i8 1), <2 x i8> %v
  %r = sext <2 x i8> %narrow to <2 x i16>
  ret <2 x i16> %r
}
