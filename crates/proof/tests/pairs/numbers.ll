; Integers, floats, vectors, poison and undef.

; average: proved
define i16 @average.src(i16 %a, i16 %b) {
  %x = zext i16 %a to i17
  %y = zext i16 %b to i17
  %s = add i17 %x, %y
  %h = lshr i17 %s, 1
  %r = trunc i17 %h to i16
  ret i16 %r
}
define i16 @average.tgt(i16 %a, i16 %b) {
  %fa = freeze i16 %a
  %fb = freeze i16 %b
  %c = and i16 %fa, %fb
  %d = xor i16 %fa, %fb
  %h = lshr i16 %d, 1
  %r = add nuw i16 %c, %h
  ret i16 %r
}

; one_needle: refuted Value
define i1 @one_needle.src(i64 %a) {
  %m = mul i64 %a, 3
  %r = icmp eq i64 %m, 1234567890123
  ret i1 %r
}
define i1 @one_needle.tgt(i64 %a) {
  ret i1 false
}

; gains_nuw: refuted Poison
define i32 @gains_nuw.src(i32 %a) {
  %r = sub i32 %a, 7
  ret i32 %r
}
define i32 @gains_nuw.tgt(i32 %a) {
  %r = sub nuw i32 %a, 7
  ret i32 %r
}

; hoisted_division: refuted UndefinedBehaviour
define i8 @hoisted_division.src(i1 %c, i8 %d) {
  br i1 %c, label %yes, label %no
yes:
  %q = sdiv i8 100, %d
  ret i8 %q
no:
  ret i8 0
}
define i8 @hoisted_division.tgt(i1 %c, i8 %d) {
  %q = sdiv i8 100, %d
  %r = select i1 %c, i8 %q, i8 0
  ret i8 %r
}

; select_into_branch: refuted UndefinedBehaviour
define i8 @select_into_branch.src(i1 %c) {
  %r = select i1 %c, i8 4, i8 5
  ret i8 %r
}
define i8 @select_into_branch.tgt(i1 %c) {
  br i1 %c, label %yes, label %no
yes:
  ret i8 4
no:
  ret i8 5
}

; doubled_argument: refuted Value
define i8 @doubled_argument.src(i8 %a) {
  %r = shl i8 %a, 1
  ret i8 %r
}
define i8 @doubled_argument.tgt(i8 %a) {
  %r = add i8 %a, %a
  ret i8 %r
}

; doubled_noundef_argument: proved
define i8 @doubled_noundef_argument.src(i8 noundef %a) {
  %r = shl i8 %a, 1
  ret i8 %r
}
define i8 @doubled_noundef_argument.tgt(i8 noundef %a) {
  %r = add i8 %a, %a
  ret i8 %r
}

; undef_absorbs: proved
define i32 @undef_absorbs.src(i32 %a) {
  %r = sub i32 undef, %a
  ret i32 %r
}
define i32 @undef_absorbs.tgt(i32 %a) {
  ret i32 undef
}

; undef_keeps_a_zero_bit: refuted Value
define i32 @undef_keeps_a_zero_bit.src() {
  %r = and i32 undef, -9
  ret i32 %r
}
define i32 @undef_keeps_a_zero_bit.tgt() {
  ret i32 undef
}

; thawed: refuted Undef
define i4 @thawed.src() {
  %f = freeze i4 poison
  ret i4 %f
}
define i4 @thawed.tgt() {
  ret i4 undef
}

; frozen_poison_is_anything: proved
define i32 @frozen_poison_is_anything.src(i32 noundef %a) {
  %f = freeze i32 poison
  ret i32 %f
}
define i32 @frozen_poison_is_anything.tgt(i32 noundef %a) {
  %r = mul i32 %a, %a
  ret i32 %r
}

; lost_negative_zero: refuted Value
define float @lost_negative_zero.src(float %a) {
  %r = fadd float %a, 0.0
  ret float %r
}
define float @lost_negative_zero.tgt(float %a) {
  ret float %a
}

; insignificant_zero: proved
define float @insignificant_zero.src(float %a) {
  %r = fadd nsz float %a, 0.0
  ret float %r
}
define float @insignificant_zero.tgt(float %a) {
  ret float %a
}

; halving: proved
define half @halving.src(half %a) {
  %r = fdiv half %a, 2.0
  ret half %r
}
define half @halving.tgt(half %a) {
  %r = fmul half %a, 0.5
  ret half %r
}

; fabs_keeps_the_payload: refuted Value
define double @fabs_keeps_the_payload.src(double %a) {
  %r = call double @llvm.fabs.f64(double %a)
  ret double %r
}
define double @fabs_keeps_the_payload.tgt(double %a) {
  %p = call double @llvm.fabs.f64(double %a)
  %r = fmul double %p, 1.0
  ret double %r
}

; reassociated: undecided reassoc
define float @reassociated.src(float %a) {
  %s = fadd reassoc float %a, 1.0e8
  %r = fadd reassoc float %s, -1.0e8
  ret float %r
}
define float @reassociated.tgt(float %a) {
  %r = fadd reassoc float %a, 0.0
  ret float %r
}

; swapped_halves: proved
define i16 @swapped_halves.src(i16 %a) {
  %v = bitcast i16 %a to <2 x i8>
  %s = shufflevector <2 x i8> %v, <2 x i8> poison, <2 x i32> <i32 1, i32 0>
  %r = bitcast <2 x i8> %s to i16
  ret i16 %r
}
define i16 @swapped_halves.tgt(i16 %a) {
  %r = call i16 @llvm.bswap.i16(i16 %a)
  ret i16 %r
}

; poison_crosses_lanes: refuted Poison
define i8 @poison_crosses_lanes.src(<2 x i8> %v) {
  %r = extractelement <2 x i8> %v, i32 0
  ret i8 %r
}
define i8 @poison_crosses_lanes.tgt(<2 x i8> %v) {
  %w = bitcast <2 x i8> %v to i16
  %r = trunc i16 %w to i8
  ret i8 %r
}

; counted_loop: proved
define i8 @counted_loop.src(i8 noundef %a) {
entry:
  br label %loop
loop:
  %i = phi i8 [0, %entry], [%j, %loop]
  %s = phi i8 [0, %entry], [%t, %loop]
  %t = add i8 %s, %a
  %j = add i8 %i, 1
  %c = icmp ult i8 %j, 20
  br i1 %c, label %loop, label %done
done:
  ret i8 %t
}
define i8 @counted_loop.tgt(i8 noundef %a) {
  %r = mul i8 %a, 20
  ret i8 %r
}

; short_loop: proved
define i2 @short_loop.src(i2 %n) {
entry:
  br label %loop
loop:
  %i = phi i2 [0, %entry], [%j, %loop]
  %j = add i2 %i, 1
  %c = icmp ne i2 %i, %n
  br i1 %c, label %loop, label %done
done:
  ret i2 %i
}
define i2 @short_loop.tgt(i2 %n) {
  ret i2 %n
}

; wrong_past_the_bound: undecided loop
define i8 @wrong_past_the_bound.src(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [0, %entry], [%j, %loop]
  %j = add i8 %i, 1
  %c = icmp ne i8 %i, %n
  br i1 %c, label %loop, label %done
done:
  ret i8 %i
}
define i8 @wrong_past_the_bound.tgt(i8 noundef %n) {
  %r = and i8 %n, 127
  ret i8 %r
}

; wrong_within_the_bound: refuted Value
define i8 @wrong_within_the_bound.src(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [0, %entry], [%j, %loop]
  %j = add i8 %i, 1
  %c = icmp ne i8 %i, %n
  br i1 %c, label %loop, label %done
done:
  ret i8 %i
}
define i8 @wrong_within_the_bound.tgt(i8 noundef %n) {
  %r = and i8 %n, -5
  ret i8 %r
}

; scalable: undecided scalable
define i8 @scalable.src(i8 %a) {
  %v = insertelement <vscale x 2 x i8> poison, i8 %a, i32 0
  ret i8 %a
}
define i8 @scalable.tgt(i8 %a) {
  ret i8 %a
}
