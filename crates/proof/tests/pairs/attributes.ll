; The attributes of a function against its body, and what is known of callees by their names.

@g = global i32 0

declare void @effect()
declare void @leaf() nosync nocallback
declare void @lend(ptr captures(none))
declare ptr @malloc(i64)
declare i32 @isupper(i32)
declare i32 @llvm.not.known(i32)

; all_inferred: proved
define void @all_inferred.src(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 4, i1 false)
  ret void
}
define void @all_inferred.tgt(ptr writeonly captures(none) %p) mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: write) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 4, i1 false)
  ret void
}

; nosync_over_unknown_call: refuted UndefinedBehaviour
define void @nosync_over_unknown_call.src() {
  call void @effect()
  ret void
}
define void @nosync_over_unknown_call.tgt() nosync {
  call void @effect()
  ret void
}

; both_over_a_leaf: proved
define void @both_over_a_leaf.src() {
  call void @leaf()
  ret void
}
define void @both_over_a_leaf.tgt() norecurse nosync {
  call void @leaf()
  ret void
}

; both_kept: proved
define void @both_kept.src() norecurse nosync {
  call void @effect()
  ret void
}
define void @both_kept.tgt() norecurse nosync {
  call void @effect()
  ret void
}

; nosync_over_a_fence: undecided fence
define void @nosync_over_a_fence.src() {
  fence seq_cst
  ret void
}
define void @nosync_over_a_fence.tgt() nosync {
  fence seq_cst
  ret void
}

; norecurse_over_recursion: refuted UndefinedBehaviour
define void @norecurse_over_recursion.src(i1 %c) {
  br i1 %c, label %again, label %end
again:
  call void @norecurse_over_recursion.src(i1 false)
  br label %end
end:
  ret void
}
define void @norecurse_over_recursion.tgt(i1 %c) norecurse {
  br i1 %c, label %again, label %end
again:
  call void @norecurse_over_recursion.tgt(i1 false)
  br label %end
end:
  ret void
}

; lent_and_not_captured: proved
define void @lent_and_not_captured.src(ptr %p) {
  call void @lend(ptr %p)
  ret void
}
define void @lent_and_not_captured.tgt(ptr captures(none) %p) {
  call void @lend(ptr %p)
  ret void
}

; compared_and_not_captured: undecided captures
define i1 @compared_and_not_captured.src(ptr %p) {
  %c = icmp eq ptr %p, @g
  ret i1 %c
}
define i1 @compared_and_not_captured.tgt(ptr captures(none) %p) {
  %c = icmp eq ptr %p, @g
  ret i1 %c
}

; forbidden_read_is_used: refuted Poison
define i32 @forbidden_read_is_used.src() {
  %v = load i32, ptr @g
  ret i32 %v
}
define i32 @forbidden_read_is_used.tgt() memory(none) {
  %v = load i32, ptr @g
  ret i32 %v
}

; forbidden_read_is_speculated: proved
define i32 @forbidden_read_is_speculated.src(i1 %c) memory(none) {
  br i1 %c, label %read, label %end
read:
  %v = load i32, ptr @g
  ret i32 %v
end:
  ret i32 0
}
define i32 @forbidden_read_is_speculated.tgt(i1 %c) memory(none) {
  %v = load i32, ptr @g
  %r = select i1 %c, i32 %v, i32 0
  ret i32 %r
}

; own_write_is_read: proved
define i32 @own_write_is_read.src(ptr %p) memory(argmem: write) {
  store i32 1, ptr %p
  ret i32 1
}
define i32 @own_write_is_read.tgt(ptr %p) memory(argmem: write) {
  store i32 1, ptr %p
  %v = load i32, ptr %p
  ret i32 %v
}

; own_write_is_misread: refuted Value
define i32 @own_write_is_misread.src(ptr writeonly %p) {
  store i32 1, ptr %p
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @own_write_is_misread.tgt(ptr writeonly %p) {
  store i32 1, ptr %p
  ret i32 2
}

; forbidden_write: refuted UndefinedBehaviour
define void @forbidden_write.src() {
  store i32 1, ptr @g
  ret void
}
define void @forbidden_write.tgt() memory(argmem: write) {
  store i32 1, ptr @g
  ret void
}

; write_that_its_call_forbids: proved
define void @write_that_its_call_forbids.src(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 4, i1 false) memory(none)
  ret void
}
define void @write_that_its_call_forbids.tgt(ptr %p) {
  ret void
}

; call_loses_an_attribute: proved
define void @call_loses_an_attribute.src() nosync {
  call void @effect() nosync
  ret void
}
define void @call_loses_an_attribute.tgt() nosync {
  call void @effect()
  ret void
}

; malloc_aligns_for_a_pointer: proved
define i64 @malloc_aligns_for_a_pointer.src() {
  %p = call ptr @malloc(i64 16)
  %n = ptrtoint ptr %p to i64
  %low = and i64 %n, 7
  ret i64 %low
}
define i64 @malloc_aligns_for_a_pointer.tgt() {
  %p = call ptr @malloc(i64 16)
  ret i64 0
}

; malloc_may_align_for_more: undecided malloc
define i64 @malloc_may_align_for_more.src() {
  %p = call ptr @malloc(i64 16)
  %n = ptrtoint ptr %p to i64
  %low = and i64 %n, 15
  ret i64 %low
}
define i64 @malloc_may_align_for_more.tgt() {
  %p = call ptr @malloc(i64 16)
  ret i64 0
}

; malloc_aligns_for_no_page: refuted Value
define i64 @malloc_aligns_for_no_page.src() {
  %p = call ptr @malloc(i64 16)
  %n = ptrtoint ptr %p to i64
  %low = and i64 %n, 4095
  ret i64 %low
}
define i64 @malloc_aligns_for_no_page.tgt() {
  %p = call ptr @malloc(i64 16)
  ret i64 0
}

; library_call_folded: undecided @isupper
define i32 @library_call_folded.src() {
  %v = call i32 @isupper(i32 48)
  ret i32 %v
}
define i32 @library_call_folded.tgt() {
  ret i32 0
}

; unknown_intrinsic_folded: undecided @llvm.not.known
define i32 @unknown_intrinsic_folded.src() {
  %v = call i32 @llvm.not.known(i32 0)
  ret i32 %v
}
define i32 @unknown_intrinsic_folded.tgt() {
  ret i32 0
}
