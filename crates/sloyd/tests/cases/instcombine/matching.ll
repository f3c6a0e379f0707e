; passes: instcombine
; How rules are matched: commuted, lane by lane, and within their budget of instructions.
declare void @keep(i32)

define i32 @commuted(i32 %a, i32 %b) {
  %sum = add i32 %b, %a
  %r = sub i32 %sum, %a
  ret i32 %r
}

define <2 x i16> @lanes_differ(<2 x i16> %v) {
  %r = mul nsw <2 x i16> %v, <i16 4, i16 64>
  ret <2 x i16> %r
}

; One lane is no power of two, so the guard fails for the vector.
define <2 x i16> @one_lane_fails(<2 x i16> %v) {
  %r = udiv <2 x i16> %v, <i16 4, i16 6>
  ret <2 x i16> %r
}

define <2 x i1> @scalar_condition_of_vectors(i1 %c) {
  %r = select i1 %c, <2 x i1> splat (i1 true), <2 x i1> zeroinitializer
  ret <2 x i1> %r
}

define i129 @wide(i129 %x) {
  %r = urem i129 %x, 18446744073709551616
  ret i129 %r
}

; Factoring would build two instructions and free one.
define i32 @would_grow(i32 %x, i32 %y, i32 %z) {
  %a = mul i32 %x, %y
  %b = mul i32 %x, %z
  call void @keep(i32 %a)
  call void @keep(i32 %b)
  %r = add i32 %a, %b
  ret i32 %r
}

; Equal pointers may point into different objects.
define ptr @provenance(ptr %p, ptr %q) {
  %same = icmp eq ptr %p, %q
  %r = select i1 %same, ptr %p, ptr %q
  ret ptr %r
}

; The second condition may be poison where the first is false.
define i1 @shielded(i1 %a, i1 %b) {
  %r = select i1 %a, i1 %b, i1 false
  ret i1 %r
}

define i32 @weights_follow_the_arms(i1 %c, i32 %x, i32 %y) {
  %not = xor i1 %c, true
  %r = select i1 %not, i32 %x, i32 %y, !prof !0
  ret i32 %r
}

!0 = !{!"branch_weights", i32 3, i32 90}

; A scalar condition makes this no `&&`, so it is not turned round to look like one.
define <2 x i1> @not_a_conjunction(i1 %c, <2 x i1> %v) {
  %r = select i1 %c, <2 x i1> zeroinitializer, <2 x i1> %v
  ret <2 x i1> %r
}
