; Type-based aliasing and alias scopes.

declare void @effect()

; forwarded_over_other_type: proved
define i32 @forwarded_over_other_type.src(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !11
  %v = load i32, ptr %p, !tbaa !10
  ret i32 %v
}
define i32 @forwarded_over_other_type.tgt(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !11
  ret i32 1
}

; forwarded_over_same_type: refuted Value
define i32 @forwarded_over_same_type.src(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !10
  %v = load i32, ptr %p, !tbaa !10
  ret i32 %v
}
define i32 @forwarded_over_same_type.tgt(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !10
  ret i32 1
}

; forwarded_over_char: refuted Value
define i32 @forwarded_over_char.src(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !12
  %v = load i32, ptr %p, !tbaa !10
  ret i32 %v
}
define i32 @forwarded_over_char.tgt(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !12
  ret i32 1
}

; forwarded_over_no_type: refuted Value
define i32 @forwarded_over_no_type.src(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q
  %v = load i32, ptr %p, !tbaa !10
  ret i32 %v
}
define i32 @forwarded_over_no_type.tgt(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q
  ret i32 1
}

; forwarded_over_other_member: proved
define i32 @forwarded_over_other_member.src(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !13
  store i32 2, ptr %q, !tbaa !14
  %v = load i32, ptr %p, !tbaa !13
  ret i32 %v
}
define i32 @forwarded_over_other_member.tgt(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !13
  store i32 2, ptr %q, !tbaa !14
  ret i32 1
}

; forwarded_over_type_of_member: refuted Value
define i32 @forwarded_over_type_of_member.src(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !13
  store i32 2, ptr %q, !tbaa !10
  %v = load i32, ptr %p, !tbaa !13
  ret i32 %v
}
define i32 @forwarded_over_type_of_member.tgt(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !13
  store i32 2, ptr %q, !tbaa !10
  ret i32 1
}

; forwarded_over_other_root: refuted Value
define i32 @forwarded_over_other_root.src(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !15
  %v = load i32, ptr %p, !tbaa !10
  ret i32 %v
}
define i32 @forwarded_over_other_root.tgt(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !15
  ret i32 1
}

; writes_of_two_types_swapped: refuted Memory
define void @writes_of_two_types_swapped.src(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !11
  ret void
}
define void @writes_of_two_types_swapped.tgt(ptr %p, ptr %q) {
  store i32 2, ptr %q, !tbaa !11
  store i32 1, ptr %p, !tbaa !10
  ret void
}

; write_passes_read_of_other_type: refuted UndefinedBehaviour
define i32 @write_passes_read_of_other_type.src(ptr %p, ptr %q) {
  %v = load i32, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !11
  ret i32 %v
}
define i32 @write_passes_read_of_other_type.tgt(ptr %p, ptr %q) {
  store i32 2, ptr %q, !tbaa !11
  %v = load i32, ptr %p, !tbaa !10
  ret i32 %v
}

; read_passes_write_of_other_type: proved
define i32 @read_passes_write_of_other_type.src(ptr %p, ptr %q) {
  store i32 2, ptr %q, !tbaa !11
  %v = load i32, ptr %p, !tbaa !10
  ret i32 %v
}
define i32 @read_passes_write_of_other_type.tgt(ptr %p, ptr %q) {
  %v = load i32, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !11
  ret i32 %v
}

; retyping_store_dropped: refuted Memory
define void @retyping_store_dropped.src(ptr %p) {
  %v = load i32, ptr %p, !tbaa !10
  store i32 %v, ptr %p, !tbaa !11
  ret void
}
define void @retyping_store_dropped.tgt(ptr %p) {
  ret void
}

; store_of_same_type_dropped: proved
define void @store_of_same_type_dropped.src(ptr %p) {
  %v = load i32, ptr %p, !tbaa !10
  store i32 %v, ptr %p, !tbaa !10
  ret void
}
define void @store_of_same_type_dropped.tgt(ptr %p) {
  ret void
}

; retyping_before_a_call_dropped: refuted Calls
define void @retyping_before_a_call_dropped.src(ptr %p) {
  store i32 0, ptr %p, !tbaa !10
  store i32 0, ptr %p, !tbaa !11
  call void @effect()
  ret void
}
define void @retyping_before_a_call_dropped.tgt(ptr %p) {
  store i32 0, ptr %p, !tbaa !10
  call void @effect()
  ret void
}

; store_widened_to_its_scalar: proved
define void @store_widened_to_its_scalar.src(ptr %p) {
  store i32 0, ptr %p, !tbaa !13
  ret void
}
define void @store_widened_to_its_scalar.tgt(ptr %p) {
  store i32 0, ptr %p, !tbaa !10
  ret void
}

; store_gains_a_tag: refuted Memory
define void @store_gains_a_tag.src(ptr %p) {
  store i32 0, ptr %p
  ret void
}
define void @store_gains_a_tag.tgt(ptr %p) {
  store i32 0, ptr %p, !tbaa !10
  ret void
}

; load_widened_to_its_scalar: proved
define i32 @load_widened_to_its_scalar.src(ptr %p) {
  %v = load i32, ptr %p, !tbaa !13
  ret i32 %v
}
define i32 @load_widened_to_its_scalar.tgt(ptr %p) {
  %v = load i32, ptr %p, !tbaa !10
  ret i32 %v
}

; load_narrowed_to_a_member: refuted UndefinedBehaviour
define i32 @load_narrowed_to_a_member.src(ptr %p) {
  %v = load i32, ptr %p, !tbaa !10
  ret i32 %v
}
define i32 @load_narrowed_to_a_member.tgt(ptr %p) {
  %v = load i32, ptr %p, !tbaa !13
  ret i32 %v
}

; copy_split_into_its_fields: proved
define void @copy_split_into_its_fields.src(ptr %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 false), !tbaa.struct !16
  ret void
}
define void @copy_split_into_its_fields.tgt(ptr %p, ptr %q) {
  %p1 = getelementptr i8, ptr %p, i64 1
  %q1 = getelementptr i8, ptr %q, i64 1
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 1, i1 false), !tbaa !10
  call void @llvm.memcpy.p0.p0.i64(ptr %p1, ptr %q1, i64 1, i1 false), !tbaa !11
  ret void
}

; copy_takes_the_tag_of_one_field: refuted UndefinedBehaviour
define void @copy_takes_the_tag_of_one_field.src(ptr %p, ptr %q) {
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 false), !tbaa.struct !16
  ret void
}
define void @copy_takes_the_tag_of_one_field.tgt(ptr %p, ptr %q) {
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 false), !tbaa !10
  ret void
}

; call_gains_a_tag: undecided !tbaa
define void @call_gains_a_tag.src() {
  call void @effect()
  ret void
}
define void @call_gains_a_tag.tgt() {
  call void @effect(), !tbaa !10
  ret void
}

; forwarded_over_excluded_scope: proved
define i32 @forwarded_over_excluded_scope.src(ptr %p, ptr %q) {
  store i32 1, ptr %p, !alias.scope !22
  store i32 2, ptr %q, !noalias !22
  %v = load i32, ptr %p, !alias.scope !22
  ret i32 %v
}
define i32 @forwarded_over_excluded_scope.tgt(ptr %p, ptr %q) {
  store i32 1, ptr %p, !alias.scope !22
  store i32 2, ptr %q, !noalias !22
  ret i32 1
}

; forwarded_with_one_scope_of_two_excluded: refuted Value
define i32 @forwarded_with_one_scope_of_two_excluded.src(ptr %p, ptr %q) {
  store i32 1, ptr %p, !alias.scope !24
  store i32 2, ptr %q, !noalias !22
  %v = load i32, ptr %p, !alias.scope !24
  ret i32 %v
}
define i32 @forwarded_with_one_scope_of_two_excluded.tgt(ptr %p, ptr %q) {
  store i32 1, ptr %p, !alias.scope !24
  store i32 2, ptr %q, !noalias !22
  ret i32 1
}

; scopes_added: refuted UndefinedBehaviour
define void @scopes_added.src(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  ret void
}
define void @scopes_added.tgt(ptr %p, ptr %q) {
  store i32 1, ptr %p, !alias.scope !22
  store i32 2, ptr %q, !noalias !22
  ret void
}

; scopes_added_to_reads: proved
define void @scopes_added_to_reads.src(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  %b = load i32, ptr %q
  ret void
}
define void @scopes_added_to_reads.tgt(ptr %p, ptr %q) {
  %a = load i32, ptr %p, !alias.scope !22
  %b = load i32, ptr %q, !noalias !22
  ret void
}

; forwarded_within_an_instance: proved
define i32 @forwarded_within_an_instance.src(ptr %p, ptr %q) {
  call void @llvm.experimental.noalias.scope.decl(metadata !22)
  store i32 1, ptr %p, !alias.scope !22
  store i32 2, ptr %q, !noalias !22
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @forwarded_within_an_instance.tgt(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  ret i32 1
}

; forwarded_across_instances: refuted Value
define i32 @forwarded_across_instances.src(ptr %p, ptr %q) {
  call void @llvm.experimental.noalias.scope.decl(metadata !22)
  store i32 1, ptr %p, !alias.scope !22
  call void @llvm.experimental.noalias.scope.decl(metadata !22)
  store i32 2, ptr %q, !noalias !22
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @forwarded_across_instances.tgt(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  ret i32 1
}

; declaration_dropped: refuted UndefinedBehaviour
define void @declaration_dropped.src(ptr %p, ptr %q) {
  call void @llvm.experimental.noalias.scope.decl(metadata !22)
  store i32 1, ptr %p, !alias.scope !22
  call void @llvm.experimental.noalias.scope.decl(metadata !22)
  store i32 2, ptr %q, !noalias !22
  ret void
}
define void @declaration_dropped.tgt(ptr %p, ptr %q) {
  call void @llvm.experimental.noalias.scope.decl(metadata !22)
  store i32 1, ptr %p, !alias.scope !22
  store i32 2, ptr %q, !noalias !22
  ret void
}

!0 = !{!"types"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"point", !2, i64 0, !2, i64 4}
!5 = !{!"types of another language"}
!6 = !{!"real", !5, i64 0}
!10 = !{!2, !2, i64 0}
!11 = !{!3, !3, i64 0}
!12 = !{!1, !1, i64 0}
!13 = !{!4, !2, i64 0}
!14 = !{!4, !2, i64 4}
!15 = !{!6, !6, i64 0}
!16 = !{i64 0, i64 1, !10, i64 1, i64 1, !11}
!20 = distinct !{!20, !"domain"}
!21 = distinct !{!21, !20, !"first"}
!22 = !{!21}
!23 = distinct !{!23, !20, !"second"}
!24 = !{!21, !23}
