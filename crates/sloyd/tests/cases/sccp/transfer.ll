; passes: sccp
define i1 @no_overflow(i8 range(i8 0, 100) %x) {
  %pair = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 %x, i8 100)
  %r = extractvalue { i8, i1 } %pair, 1
  ret i1 %r
}

define i1 @may_overflow(i8 range(i8 0, 100) %x) {
  %pair = call { i8, i1 } @llvm.sadd.with.overflow.i8(i8 %x, i8 100)
  %r = extractvalue { i8, i1 } %pair, 1
  ret i1 %r
}

define <2 x i8> @lanes(<2 x i8> %x) {
  %low = and <2 x i8> %x, <i8 3, i8 7>
  %r = add <2 x i8> %low, <i8 1, i8 2>
  ret <2 x i8> %r
}

define i8 @masked_away(i8 range(i8 0, 32) %x) {
  %r = and i8 %x, 32
  ret i8 %r
}

define i32 @under_a_condition(i32 %x, i32 %y) {
entry:
  %t = icmp ult i32 %x, %y
  br i1 %t, label %then, label %else
then:
  %r = add i32 %x, 1
  ret i32 %r
else:
  ret i32 0
}

define i1 @constrained() strictfp {
  %r = call i1 @llvm.experimental.constrained.fcmps.f32(float 1.0, float 2.0, metadata !"olt", metadata !"fpexcept.ignore") strictfp
  ret i1 %r
}

define i1 @not_if_it_raises() strictfp {
  %r = call i1 @llvm.experimental.constrained.fcmps.f32(float 0x7FF8000000000000, float 2.0, metadata !"olt", metadata !"fpexcept.strict") strictfp
  ret i1 %r
}
