; Calls of unknown functions.

declare void @effect(i32)
declare void @lend(ptr)
declare i32 @pure(i32) memory(none) nounwind willreturn
declare i32 @peek() memory(read) nounwind willreturn
declare i32 @puts(ptr)
declare i32 @personality(...)

; simplified_argument: proved
define void @simplified_argument.src(i32 %a) {
  %n = xor i32 %a, -1
  %m = add i32 %n, 1
  call void @effect(i32 %m)
  ret void
}
define void @simplified_argument.tgt(i32 %a) {
  %m = sub i32 0, %a
  call void @effect(i32 %m)
  ret void
}

; reordered: refuted Calls
define void @reordered.src() {
  call void @effect(i32 1)
  call void @effect(i32 2)
  ret void
}
define void @reordered.tgt() {
  call void @effect(i32 2)
  call void @effect(i32 1)
  ret void
}

; dropped: refuted Calls
define void @dropped.src() {
  call void @effect(i32 1)
  ret void
}
define void @dropped.tgt() {
  ret void
}

; merged_arms: proved
define void @merged_arms.src(i1 %c) {
  br i1 %c, label %yes, label %no
yes:
  call void @effect(i32 1)
  ret void
no:
  call void @effect(i32 0)
  ret void
}
define void @merged_arms.tgt(i1 %c) {
  %a = zext i1 %c to i32
  call void @effect(i32 %a)
  ret void
}

; store_sunk_past_a_call: refuted Calls
define void @store_sunk_past_a_call.src(ptr dereferenceable(1) %p) {
  store i8 1, ptr %p
  call void @effect(i32 0)
  store i8 2, ptr %p
  ret void
}
define void @store_sunk_past_a_call.tgt(ptr dereferenceable(1) %p) {
  call void @effect(i32 0)
  store i8 2, ptr %p
  ret void
}

; division_hoisted_past_a_call: refuted UndefinedBehaviour
define i32 @division_hoisted_past_a_call.src(i32 %a) {
  call void @effect(i32 0)
  %r = udiv i32 1, %a
  ret i32 %r
}
define i32 @division_hoisted_past_a_call.tgt(i32 %a) {
  %r = udiv i32 1, %a
  call void @effect(i32 0)
  ret i32 %r
}

; private_slot_survives: proved
define i8 @private_slot_survives.src() {
  %p = alloca i8
  store i8 6, ptr %p
  call void @effect(i32 0)
  %r = load i8, ptr %p
  ret i8 %r
}
define i8 @private_slot_survives.tgt() {
  call void @effect(i32 0)
  ret i8 6
}

; escaped_slot_does_not: refuted Value
define i8 @escaped_slot_does_not.src() {
  %p = alloca i8
  call void @lend(ptr %p)
  store i8 6, ptr %p
  call void @effect(i32 0)
  %r = load i8, ptr %p
  ret i8 %r
}
define i8 @escaped_slot_does_not.tgt() {
  %p = alloca i8
  call void @lend(ptr %p)
  store i8 6, ptr %p
  call void @effect(i32 0)
  ret i8 6
}

; slot_held_by_a_private_slot: proved
define i8 @slot_held_by_a_private_slot.src() {
  %p = alloca i8
  %h = alloca ptr
  store ptr %p, ptr %h
  store i8 6, ptr %p
  call void @effect(i32 0)
  %q = load ptr, ptr %h
  %r = load i8, ptr %q
  ret i8 %r
}
define i8 @slot_held_by_a_private_slot.tgt() {
  call void @effect(i32 0)
  ret i8 6
}

; common_pure_call: proved
define i32 @common_pure_call.src(i32 %a) {
  %x = call i32 @pure(i32 %a)
  call void @effect(i32 0)
  %y = call i32 @pure(i32 %a)
  %r = xor i32 %x, %y
  ret i32 %r
}
define i32 @common_pure_call.tgt(i32 %a) {
  call void @effect(i32 0)
  ret i32 0
}

; speculated_pure_call: refuted UndefinedBehaviour
define void @speculated_pure_call.src() {
  ret void
}
define void @speculated_pure_call.tgt() {
  %x = call i32 @pure(i32 0)
  ret void
}

; reader_moved_past_a_store: undecided reads
define i32 @reader_moved_past_a_store.src(ptr %p) {
  %x = call i32 @peek()
  store i8 0, ptr %p
  ret i32 %x
}
define i32 @reader_moved_past_a_store.tgt(ptr %p) {
  store i8 0, ptr %p
  %x = call i32 @peek()
  ret i32 %x
}

; invented_nounwind: refuted UndefinedBehaviour
define void @invented_nounwind.src() {
  call void @effect(i32 0)
  ret void
}
define void @invented_nounwind.tgt() {
  call void @effect(i32 0) nounwind
  ret void
}

; invented_norecurse: refuted UndefinedBehaviour
define void @invented_norecurse.src() {
  call void @effect(i32 0)
  ret void
}
define void @invented_norecurse.tgt() norecurse {
  call void @effect(i32 0)
  ret void
}

; library_knowledge: undecided @puts
define void @library_knowledge.src(ptr %p) {
  %r = call i32 @puts(ptr %p)
  ret void
}
define void @library_knowledge.tgt(ptr %p) {
  ret void
}

; dropped_volatile_load: undecided volatile
define void @dropped_volatile_load.src(ptr %p) {
  %v = load volatile i8, ptr %p
  ret void
}
define void @dropped_volatile_load.tgt(ptr %p) {
  ret void
}

; kept_volatile_load: proved
define i8 @kept_volatile_load.src(ptr %p) {
  %v = load volatile i8, ptr %p
  %r = or i8 %v, 0
  ret i8 %r
}
define i8 @kept_volatile_load.tgt(ptr %p) {
  %v = load volatile i8, ptr %p
  ret i8 %v
}

; invoke_that_cannot_unwind: proved
define i8 @invoke_that_cannot_unwind.src() personality ptr @personality {
  invoke void @effect(i32 0) nounwind to label %fine unwind label %caught
fine:
  ret i8 0
caught:
  %e = landingpad {ptr, i32} cleanup
  ret i8 1
}
define i8 @invoke_that_cannot_unwind.tgt() personality ptr @personality {
  call void @effect(i32 0)
  ret i8 0
}

declare void @allocator() memory(inaccessiblemem: readwrite) nounwind willreturn

; an_allocator_may_free: refuted UndefinedBehaviour
define void @an_allocator_may_free.src(ptr %p) {
  %v = load i16, ptr %p
  call void @allocator()
  ret void
}
define void @an_allocator_may_free.tgt(ptr %p) {
  call void @allocator()
  %v = load i16, ptr %p
  ret void
}

; less_passed_by_value: undecided byval
define void @less_passed_by_value.src(ptr %p) {
  call void @lend(ptr byval(i64) %p)
  ret void
}
define void @less_passed_by_value.tgt(ptr %p) {
  call void @lend(ptr byval(i8) %p)
  ret void
}

; pure_call_after_an_address_that_may_be_undef: proved
define i32 @pure_call_after_an_address_that_may_be_undef.src(ptr %p) {
  %next = getelementptr inbounds i8, ptr %p, i64 1
  %wide = load i32, ptr %next
  %r = call i32 @pure(i32 %wide)
  call void @effect(i32 %r)
  ret i32 %r
}
define i32 @pure_call_after_an_address_that_may_be_undef.tgt(ptr %p) {
  %next = getelementptr inbounds i8, ptr %p, i64 1
  %wide = load i32, ptr %next
  %r = call i32 @pure(i32 %wide)
  call void @effect(i32 %r)
  ret i32 %r
}

@long_table = constant [40 x i8] c"a table too long to be read all at once\00"
declare void @takes_pointer(ptr)

; a_copy_does_not_let_its_source_escape: proved
define void @a_copy_does_not_let_its_source_escape.src() {
  %first = alloca [40 x i8]
  %second = alloca [40 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %first, ptr @long_table, i64 40, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 40, i1 false)
  call void @takes_pointer(ptr %second)
  ret void
}
define void @a_copy_does_not_let_its_source_escape.tgt() {
  %second = alloca [40 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr @long_table, i64 40, i1 false)
  call void @takes_pointer(ptr %second)
  ret void
}

; a_copy_lets_what_it_holds_escape: refuted Value
define i8 @a_copy_lets_what_it_holds_escape.src() {
  %cell = alloca i8
  %first = alloca [5 x ptr]
  %second = alloca [5 x ptr]
  store i8 1, ptr %cell
  store ptr %cell, ptr %first
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 40, i1 false)
  call void @takes_pointer(ptr %second)
  %r = load i8, ptr %cell
  ret i8 %r
}
define i8 @a_copy_lets_what_it_holds_escape.tgt() {
  %cell = alloca i8
  %first = alloca [5 x ptr]
  %second = alloca [5 x ptr]
  store i8 1, ptr %cell
  store ptr %cell, ptr %first
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 40, i1 false)
  call void @takes_pointer(ptr %second)
  ret i8 1
}

; a_result_has_an_aligned_place: proved
define void @a_result_has_an_aligned_place.src(ptr sret(i32) %out) {
  store i32 7, ptr %out, align 1
  ret void
}
define void @a_result_has_an_aligned_place.tgt(ptr sret(i32) %out) {
  store i32 7, ptr %out, align 4
  ret void
}

declare <2 x i16> @halves(<4 x i8> returned)

; returned_as_another_type: proved
define <2 x i16> @returned_as_another_type.src(<4 x i8> noundef %x) {
  %r = call <2 x i16> @halves(<4 x i8> %x)
  ret <2 x i16> %r
}
define <2 x i16> @returned_as_another_type.tgt(<4 x i8> noundef %x) {
  call <2 x i16> @halves(<4 x i8> %x)
  %r = bitcast <4 x i8> %x to <2 x i16>
  ret <2 x i16> %r
}

declare ptr @_Znam(i64) nobuiltin

; new_that_the_call_makes_builtin: undecided _Znam
define void @new_that_the_call_makes_builtin.src() {
  call ptr @_Znam(i64 3) builtin
  ret void
}
define void @new_that_the_call_makes_builtin.tgt() {
  ret void
}

declare void @may_only_unwind(i32) memory(none)

; hundreds_of_exits: undecided unwinding
define void @hundreds_of_exits.src() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @may_only_unwind(i32 %i)
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 300
  br i1 %again, label %loop, label %end
end:
  ret void
}
define void @hundreds_of_exits.tgt() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @may_only_unwind(i32 %i)
  %next = add i32 %i, 1
  %again = icmp ne i32 %next, 300
  br i1 %again, label %loop, label %end
end:
  ret void
}
