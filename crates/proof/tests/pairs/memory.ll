; Memory, pointers and their attributes.

@table = constant [4 x i16] [i16 10, i16 20, i16 30, i16 40]
@left = global i32 0
@right = global i32 0

declare ptr @malloc(i64)
declare void @free(ptr)

; promoted: proved
define i32 @promoted.src(i1 %c, i32 %a) {
entry:
  %p = alloca i32
  store i32 9, ptr %p
  br i1 %c, label %set, label %done
set:
  store i32 %a, ptr %p
  br label %done
done:
  %r = load i32, ptr %p
  ret i32 %r
}
define i32 @promoted.tgt(i1 %c, i32 %a) {
  %r = select i1 %c, i32 %a, i32 9
  ret i32 %r
}

; forwarded_past_an_alias: refuted Value
define i32 @forwarded_past_an_alias.src(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}
define i32 @forwarded_past_an_alias.tgt(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  ret i32 1
}

; forwarded_past_noalias: proved
define i32 @forwarded_past_noalias.src(ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}
define i32 @forwarded_past_noalias.tgt(ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  ret i32 1
}

; globals_do_not_alias: proved
define i32 @globals_do_not_alias.src() {
  store i32 1, ptr @left
  store i32 2, ptr @right
  %r = load i32, ptr @left
  ret i32 %r
}
define i32 @globals_do_not_alias.tgt() {
  store i32 2, ptr @right
  store i32 1, ptr @left
  ret i32 1
}

; initializer_of_a_variable: refuted Value
define i32 @initializer_of_a_variable.src() {
  %v = load i32, ptr @left, !noundef !{}
  ret i32 %v
}
define i32 @initializer_of_a_variable.tgt() {
  ret i32 0
}

; lookup: proved
define i16 @lookup.src(i64 %i) {
  %p = getelementptr inbounds i16, ptr @table, i64 %i
  %r = load i16, ptr %p
  ret i16 %r
}
define i16 @lookup.tgt(i64 %i) {
  %n = trunc i64 %i to i16
  %m = mul i16 %n, 10
  %r = add i16 %m, 10
  ret i16 %r
}

; dropped_store: refuted Memory
define void @dropped_store.src(ptr %p) {
  store i16 258, ptr %p
  ret void
}
define void @dropped_store.tgt(ptr %p) {
  store i8 2, ptr %p
  ret void
}

; merged_stores: proved
define void @merged_stores.src(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  store i8 2, ptr %p
  store i8 1, ptr %q
  ret void
}
define void @merged_stores.tgt(ptr %p) {
  store i16 258, ptr %p, align 1
  ret void
}

; widened_load: refuted UndefinedBehaviour
define void @widened_load.src(ptr %p) {
  %v = load i8, ptr %p
  ret void
}
define void @widened_load.tgt(ptr %p) {
  %v = load i16, ptr %p, align 1
  ret void
}

; raised_alignment: refuted UndefinedBehaviour
define void @raised_alignment.src(ptr %p) {
  store i32 0, ptr %p, align 2
  ret void
}
define void @raised_alignment.tgt(ptr %p) {
  store i32 0, ptr %p, align 4
  ret void
}

; invented_inbounds: refuted Poison
define ptr @invented_inbounds.src(ptr %p) {
  %r = getelementptr i32, ptr %p, i64 5
  ret ptr %r
}
define ptr @invented_inbounds.tgt(ptr %p) {
  %r = getelementptr inbounds i32, ptr %p, i64 5
  ret ptr %r
}

; joined_steps: proved
define ptr @joined_steps.src(ptr %p) {
  %q = getelementptr inbounds i32, ptr %p, i64 2
  %r = getelementptr inbounds i16, ptr %q, i64 3
  ret ptr %r
}
define ptr @joined_steps.tgt(ptr %p) {
  %r = getelementptr inbounds nuw i8, ptr %p, i64 14
  ret ptr %r
}

; narrow_index_wraps: refuted Value
define ptr @narrow_index_wraps.src(ptr %p, i8 %i) {
  %j = add i8 %i, 3
  %r = getelementptr i8, ptr %p, i8 %j
  ret ptr %r
}
define ptr @narrow_index_wraps.tgt(ptr %p, i8 %i) {
  %q = getelementptr i8, ptr %p, i8 %i
  %r = getelementptr i8, ptr %q, i8 3
  ret ptr %r
}

; equal_addresses_differ_in_provenance: refuted Value
define ptr @equal_addresses_differ_in_provenance.src(ptr noundef %p, ptr noundef %q) {
  %c = icmp eq ptr %p, %q
  %r = select i1 %c, ptr %p, ptr %q
  ret ptr %r
}
define ptr @equal_addresses_differ_in_provenance.tgt(ptr noundef %p, ptr noundef %q) {
  ret ptr %q
}

; nobody_can_guess_an_alloca: proved
define i1 @nobody_can_guess_an_alloca.src(ptr %p) {
  %a = alloca i32
  %b = getelementptr i8, ptr %p, i64 16
  %c = icmp ne ptr %a, %b
  ret i1 %c
}
define i1 @nobody_can_guess_an_alloca.tgt(ptr %p) {
  ret i1 true
}

; used_after_its_lifetime: refuted UndefinedBehaviour
define i8 @used_after_its_lifetime.src() {
  ret i8 1
}
define i8 @used_after_its_lifetime.tgt() {
  %a = alloca i8
  call void @llvm.lifetime.start.p0(ptr %a)
  store i8 1, ptr %a
  call void @llvm.lifetime.end.p0(ptr %a)
  %r = load i8, ptr %a
  ret i8 %r
}

; used_after_stackrestore: refuted UndefinedBehaviour
define void @used_after_stackrestore.src() {
  ret void
}
define void @used_after_stackrestore.tgt() {
  %s = call ptr @llvm.stacksave.p0()
  %a = alloca i8
  call void @llvm.stackrestore.p0(ptr %s)
  store i8 1, ptr %a
  ret void
}

; survives_stackrestore: proved
define i8 @survives_stackrestore.src() {
  ret i8 1
}
define i8 @survives_stackrestore.tgt() {
  %a = alloca i8
  %s = call ptr @llvm.stacksave.p0()
  store i8 1, ptr %a
  call void @llvm.stackrestore.p0(ptr %s)
  %r = load i8, ptr %a
  ret i8 %r
}

; copy_of_a_fill: proved
define void @copy_of_a_fill.src(ptr noalias %p, ptr %q, i64 %n) {
  call void @llvm.memset.p0.i64(ptr %p, i8 7, i64 %n, i1 false)
  call void @llvm.memmove.p0.p0.i64(ptr %q, ptr %p, i64 %n, i1 false)
  ret void
}
define void @copy_of_a_fill.tgt(ptr noalias %p, ptr %q, i64 %n) {
  call void @llvm.memset.p0.i64(ptr %p, i8 7, i64 %n, i1 false)
  call void @llvm.memset.p0.i64(ptr %q, i8 7, i64 %n, i1 false)
  ret void
}

; move_into_copy: refuted UndefinedBehaviour
define void @move_into_copy.src(ptr %p, ptr %q) {
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %q, i64 100, i1 false)
  ret void
}
define void @move_into_copy.tgt(ptr %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 100, i1 false)
  ret void
}

; masked_load_past_a_store: refuted Value
define <2 x i8> @masked_load_past_a_store.src(ptr %p, <2 x i1> noundef %m) {
  %r = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %p, <2 x i1> %m, <2 x i8> zeroinitializer)
  store i8 3, ptr %p
  ret <2 x i8> %r
}
define <2 x i8> @masked_load_past_a_store.tgt(ptr %p, <2 x i1> noundef %m) {
  store i8 3, ptr %p
  %r = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %p, <2 x i1> %m, <2 x i8> zeroinitializer)
  ret <2 x i8> %r
}

; needless_allocation: proved
define i8 @needless_allocation.src() {
  %p = call ptr @malloc(i64 1)
  store i8 5, ptr %p
  %r = load i8, ptr %p
  call void @free(ptr %p)
  ret i8 %r
}
define i8 @needless_allocation.tgt() {
  ret i8 5
}

; freed_too_soon: refuted UndefinedBehaviour
define i8 @freed_too_soon.src(ptr %p) {
  %r = load i8, ptr %p
  call void @free(ptr %p)
  ret i8 %r
}
define i8 @freed_too_soon.tgt(ptr %p) {
  call void @free(ptr %p)
  %r = load i8, ptr %p
  ret i8 %r
}

; either_store_but_one: refuted Memory
define void @either_store_but_one.src(ptr noundef %p) {
  %f = freeze i1 undef
  %i = zext i1 %f to i64
  store i16 0, ptr %p, align 1
  %q = getelementptr i8, ptr %p, i64 %i
  store i8 1, ptr %q
  ret void
}
define void @either_store_but_one.tgt(ptr noundef %p) {
  store i16 0, ptr %p, align 1
  ret void
}

; through_an_integer: undecided integer
define i8 @through_an_integer.src(i64 noundef %a) {
  %p = inttoptr i64 %a to ptr
  %r = load i8, ptr %p
  ret i8 %r
}
define i8 @through_an_integer.tgt(i64 noundef %a) {
  ret i8 0
}

; speculated_by_attribute: proved
define i8 @speculated_by_attribute.src(ptr dereferenceable(1) %p) {
  ret i8 0
}
define i8 @speculated_by_attribute.tgt(ptr dereferenceable(1) %p) {
  %v = load i8, ptr %p
  ret i8 0
}

; writes_what_it_calls_readonly: refuted UndefinedBehaviour
define void @writes_what_it_calls_readonly.src(ptr %p) {
  store i8 0, ptr %p
  ret void
}
define void @writes_what_it_calls_readonly.tgt(ptr readonly %p) {
  store i8 0, ptr %p
  ret void
}

; invented_range: refuted Poison
define i8 @invented_range.src(ptr %p) {
  %v = load i8, ptr %p
  ret i8 %v
}
define i8 @invented_range.tgt(ptr %p) {
  %v = load i8, ptr %p, !range !{i8 0, i8 100}
  ret i8 %v
}

; invented_invariance: undecided invariant.load
define i8 @invented_invariance.src(ptr %p) {
  %v = load i8, ptr %p
  ret i8 %v
}
define i8 @invented_invariance.tgt(ptr %p) {
  %v = load i8, ptr %p, !invariant.load !{}
  ret i8 %v
}

; undefined_only_by_the_model: undecided integer
define void @undefined_only_by_the_model.src(i64 noundef %a) {
  store i32 0, ptr @left
  %p = inttoptr i64 %a to ptr
  store i32 1, ptr %p
  %d = load i32, ptr @left
  %q = udiv i32 1, %d
  ret void
}
define void @undefined_only_by_the_model.tgt(i64 noundef %a) {
  unreachable
}

; allocation_may_succeed: refuted UndefinedBehaviour
define void @allocation_may_succeed.src() {
  %p = call ptr @malloc(i64 1)
  store i8 0, ptr %p
  ret void
}
define void @allocation_may_succeed.tgt() {
  unreachable
}

; a_guess_of_a_heap_address: undecided lifetime
define i1 @a_guess_of_a_heap_address.src(ptr noundef nonnull %guess) {
  %block = call ptr @malloc(i64 2)
  %r = icmp eq ptr %block, %guess
  ret i1 %r
}
define i1 @a_guess_of_a_heap_address.tgt(ptr noundef nonnull %guess) {
  ret i1 false
}

@unnormal = constant i80 u0x40000000000000000005

; a_malformed_long_double: undecided x86_fp80
define x86_fp80 @a_malformed_long_double.src() {
  %r = load x86_fp80, ptr @unnormal, align 1
  ret x86_fp80 %r
}
define x86_fp80 @a_malformed_long_double.tgt() {
  ret x86_fp80 0xK40000000000000000005
}

; undef_bytes_through_a_spilled_pointer: proved
define i32 @undef_bytes_through_a_spilled_pointer.src(ptr noundef %p) {
  %slot = alloca ptr
  store ptr %p, ptr %slot
  %copy = load ptr, ptr %slot
  %a = load i32, ptr %copy
  %b = load i32, ptr %copy
  %sum = add nsw i32 %a, %b
  ret i32 %sum
}
define i32 @undef_bytes_through_a_spilled_pointer.tgt(ptr noundef %p) {
  %a = load i32, ptr %p
  %sum = shl nsw i32 %a, 1
  ret i32 %sum
}
