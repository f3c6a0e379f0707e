; passes: instcombine
declare void @needs_object(ptr nonnull)
declare void @takes_any(ptr)
declare i64 @strtol(ptr, ptr, i32)

define void @null_is_not_passed(i1 %c, ptr %p) {
  %s = select i1 %c, ptr %p, ptr null
  call void @needs_object(ptr %s)
  call void @takes_any(ptr %s)
  ret void
}

define nonnull ptr @null_is_not_returned(i1 %c, ptr %p) {
  %s = select i1 %c, ptr null, ptr %p
  ret ptr %s
}

define i1 @strong_exchange(ptr %p, i32 %old, i32 %new) {
  %pair = cmpxchg ptr %p, i32 %old, i32 %new seq_cst seq_cst
  %found = extractvalue { i32, i1 } %pair, 0
  %same = icmp eq i32 %found, %old
  ret i1 %same
}

define i1 @weak_exchange_may_fail_anyway(ptr %p, i32 %old, i32 %new) {
  %pair = cmpxchg weak ptr %p, i32 %old, i32 %new seq_cst seq_cst
  %found = extractvalue { i32, i1 } %pair, 0
  %same = icmp eq i32 %found, %old
  ret i1 %same
}

define i32 @expected_or_found(ptr %p, i32 %old, i32 %new) {
  %pair = cmpxchg weak ptr %p, i32 %old, i32 %new seq_cst seq_cst
  %found = extractvalue { i32, i1 } %pair, 0
  %done = extractvalue { i32, i1 } %pair, 1
  %r = select i1 %done, i32 %old, i32 %found
  ret i32 %r
}

define void @atomic_fills(ptr %p, ptr %q) {
  call void @llvm.memset.element.unordered.atomic.p0.i32(ptr align 4 %p, i8 1, i32 4, i32 1)
  call void @llvm.memset.element.unordered.atomic.p0.i32(ptr align 2 %q, i8 1, i32 4, i32 1)
  call void @llvm.memcpy.element.unordered.atomic.p0.p0.i32(ptr align 4 %p, ptr align 4 %q, i32 0, i32 4)
  ret void
}

define void @inline_fill(ptr %p) {
  call void @llvm.memset.inline.p0.i64(ptr %p, i8 2, i64 2, i1 false)
  call void @llvm.memset.inline.p0.i64(ptr %p, i8 2, i64 2, i1 true)
  ret void
}

define void @guards_merge(i1 %a, i32 %x) {
  call void (i1, ...) @llvm.experimental.guard(i1 true) [ "deopt"(i32 0) ]
  call void (i1, ...) @llvm.experimental.guard(i1 %a) [ "deopt"(i32 1) ]
  %b = icmp sgt i32 %x, 0
  call void (i1, ...) @llvm.experimental.guard(i1 %b) [ "deopt"(i32 2) ]
  ret void
}

define i64 @signed_and_checked(i64 %p, i64 %d) {
  %signed = call i64 @llvm.ptrauth.sign(i64 %p, i32 1, i64 %d)
  %r = call i64 @llvm.ptrauth.auth(i64 %signed, i32 1, i64 %d)
  ret i64 %r
}

define i64 @checked_with_another_key(i64 %p, i64 %d) {
  %signed = call i64 @llvm.ptrauth.sign(i64 %p, i32 1, i64 %d)
  %r = call i64 @llvm.ptrauth.auth(i64 %signed, i32 0, i64 %d)
  ret i64 %r
}

define void @empty_assumptions(ptr %p, ptr %q) {
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 1) ]
  %inside = getelementptr i8, ptr %p, i64 9
  call void @llvm.assume(i1 true) [ "separate_storage"(ptr %inside, ptr %q) ]
  ret void
}

define i32 @assumed_not_to_overflow(i32 %a, i32 %b) {
  %pair = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %a, i32 %b)
  %sum = extractvalue { i32, i1 } %pair, 0
  %over = extractvalue { i32, i1 } %pair, 1
  %fits = xor i1 %over, true
  call void @llvm.assume(i1 %fits)
  ret i32 %sum
}

define i32 @part_of_a_choice(i1 %c, { i32, i32 } %other, i32 %x) {
  %made = insertvalue { i32, i32 } poison, i32 %x, 1
  %s = select i1 %c, { i32, i32 } %made, { i32, i32 } %other
  %r = extractvalue { i32, i32 } %s, 1
  ret i32 %r
}

define i1 @copies_are_apart(ptr byval(i32) %a, ptr byval(i32) %b) {
  %same = icmp eq ptr %a, %b
  ret i1 %same
}

define ptr @exact_quotient_as_index(ptr %p, i64 %bytes) {
  %count = ashr exact i64 %bytes, 2
  %r = getelementptr inbounds i32, ptr %p, i64 %count
  ret ptr %r
}

define i64 @no_end_pointer_is_kept(ptr %text) {
  %r = call i64 @strtol(ptr %text, ptr null, i32 10)
  ret i64 %r
}

define i1 @float_bounds(float %x) {
  %low = fcmp olt float %x, 1.0
  %high = fcmp ule float %x, 2.0
  %r = and i1 %low, %high
  ret i1 %r
}

define i1 @nan_passes_only_one(float %x) {
  %low = fcmp ult float %x, 1.0
  %high = fcmp ole float %x, 2.0
  %r = and i1 %low, %high
  ret i1 %r
}

define i32 @arm_under_its_condition(i32 %x, i32 %y) {
  %negative = icmp slt i32 %x, 0
  %sign = lshr i32 %x, 31
  %r = select i1 %negative, i32 %sign, i32 %y
  ret i32 %r
}

define <2 x float> @new_default_may_be_nan(ptr %p, <2 x i1> %m, <2 x float> %y) {
  %l = call nnan nsz <2 x float> @llvm.masked.load.v2f32.p0(ptr align 4 %p, <2 x i1> %m, <2 x float> zeroinitializer)
  %r = select <2 x i1> %m, <2 x float> %l, <2 x float> %y
  ret <2 x float> %r
}

@switch = external global i8

define i64 @authentication_may_be_deactivated(i64 %p) {
  %signed = call i64 @llvm.ptrauth.sign(i64 %p, i32 1, i64 5)
  %r = call i64 @llvm.ptrauth.auth(i64 %signed, i32 1, i64 5) ["deactivation-symbol"(ptr @switch)]
  ret i64 %r
}
