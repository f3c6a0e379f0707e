; Calls that are followed into their callees.

@g = global i32 0

declare void @effect(ptr)
declare i32 @personality(...)

define i32 @magnitude(i32 %x) {
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %negate, label %keep
negate:
  %n = sub i32 0, %x
  ret i32 %n
keep:
  ret i32 %x
}

define void @set(ptr %p, i32 %v) memory(argmem: write) {
  store i32 %v, ptr %p
  ret void
}

define void @set_through_set(ptr %p) memory(argmem: write) {
  call void @set(ptr %p, i32 1)
  ret void
}

define void @set_global(ptr %p) memory(argmem: write) {
  call void @set(ptr @g, i32 1)
  ret void
}

define void @set_both(ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  ret void
}

define i32 @bump_copy(ptr byval(i32) %p) {
  %old = load i32, ptr %p
  %new = add i32 %old, 1
  store i32 %new, ptr %p
  ret i32 %new
}

define void @show_local() {
  %slot = alloca i32
  call void @effect(ptr %slot)
  ret void
}

define void @pass_on(ptr %p) {
  call void @effect(ptr %p)
  ret void
}

define void @count_down(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  %next = sub i32 %i, 1
  store i32 %i, ptr @g
  %done = icmp eq i32 %i, 0
  br i1 %done, label %end, label %loop
end:
  ret void
}

define weak i32 @replaceable() {
  ret i32 1
}

; inlined: proved
define i32 @inlined.src(i32 %x) {
  %r = call i32 @magnitude(i32 %x)
  ret i32 %r
}
define i32 @inlined.tgt(i32 %x) {
  %r = call i32 @llvm.abs.i32(i32 %x, i1 false)
  ret i32 %r
}

; inlined_wrongly: refuted Poison
define i32 @inlined_wrongly.src(i32 %x) {
  %r = call i32 @magnitude(i32 %x)
  ret i32 %r
}
define i32 @inlined_wrongly.tgt(i32 %x) {
  %r = call i32 @llvm.abs.i32(i32 %x, i1 true)
  ret i32 %r
}

; inlined_beside_a_loop: proved
define void @inlined_beside_a_loop.src(ptr %p, i32 %n) {
  call void @set(ptr %p, i32 1)
  call void @count_down(i32 %n)
  ret void
}
define void @inlined_beside_a_loop.tgt(ptr %p, i32 %n) {
  store i32 1, ptr %p
  call void @count_down(i32 %n)
  ret void
}

; local_set_by_callee: proved
define i32 @local_set_by_callee.src() {
  %slot = alloca i32
  call void @set_through_set(ptr %slot)
  %v = load i32, ptr %slot
  ret i32 %v
}
define i32 @local_set_by_callee.tgt() {
  ret i32 1
}

; callee_keeps_to_its_arguments: proved
define void @callee_keeps_to_its_arguments.src() {
  store i32 1, ptr @g
  ret void
}
define void @callee_keeps_to_its_arguments.tgt() {
  call void @set_through_set(ptr @g)
  ret void
}

; callee_strays_from_its_arguments: refuted UndefinedBehaviour
define void @callee_strays_from_its_arguments.src() {
  store i32 1, ptr @g
  ret void
}
define void @callee_strays_from_its_arguments.tgt() {
  call void @set_global(ptr @g)
  ret void
}

; caller_gains_attributes: proved
define void @caller_gains_attributes.src(ptr %p) {
  call void @set(ptr %p, i32 1)
  ret void
}
define void @caller_gains_attributes.tgt(ptr %p) norecurse nosync nounwind willreturn {
  call void @set(ptr %p, i32 1)
  ret void
}

; noalias_used_within_the_call: proved
define void @noalias_used_within_the_call.src(ptr %p, ptr %q) {
  call void @set_both(ptr %p, ptr %q)
  ret void
}
define void @noalias_used_within_the_call.tgt(ptr %p, ptr %q) {
  store i32 2, ptr %q
  store i32 1, ptr %p
  ret void
}

; noalias_used_after_the_call: refuted Value
define i32 @noalias_used_after_the_call.src(ptr %p, ptr %q, ptr %r) {
  call void @set_both(ptr %p, ptr %q)
  store i32 3, ptr %r
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @noalias_used_after_the_call.tgt(ptr %p, ptr %q, ptr %r) {
  call void @set_both(ptr %p, ptr %q)
  store i32 3, ptr %r
  ret i32 1
}

; copy_made: proved
define i32 @copy_made.src(ptr %p) {
  %v = call i32 @bump_copy(ptr byval(i32) %p)
  ret i32 %v
}
define i32 @copy_made.tgt(ptr %p) {
  %old = load i32, ptr %p, align 1
  %new = add i32 %old, 1
  ret i32 %new
}

; copy_forgotten: refuted Memory
define i32 @copy_forgotten.src() {
  store i32 1, ptr @g
  %v = call i32 @bump_copy(ptr byval(i32) @g)
  ret i32 %v
}
define i32 @copy_forgotten.tgt() {
  store i32 2, ptr @g
  ret i32 2
}

; tail_call_reaches_the_stack: refuted UndefinedBehaviour
define void @tail_call_reaches_the_stack.src() {
  %slot = alloca i32
  call void @set(ptr %slot, i32 1)
  ret void
}
define void @tail_call_reaches_the_stack.tgt() {
  %slot = alloca i32
  tail call void @set(ptr %slot, i32 1)
  ret void
}

; tail_call_reaches_a_global: proved
define void @tail_call_reaches_a_global.src() {
  call void @set(ptr @g, i32 1)
  ret void
}
define void @tail_call_reaches_a_global.tgt() {
  store i32 0, ptr @g
  tail call void @set_through_set(ptr @g)
  ret void
}

; unknown_call_inlined: proved
define void @unknown_call_inlined.src(ptr %p) {
  call void @pass_on(ptr %p)
  ret void
}
define void @unknown_call_inlined.tgt(ptr %p) {
  call void @effect(ptr %p)
  ret void
}

; escaping_local_inlined: proved
define void @escaping_local_inlined.src() {
  call void @show_local()
  ret void
}
define void @escaping_local_inlined.tgt() {
  %slot = alloca i32
  call void @effect(ptr %slot)
  ret void
}

; unwinding_call_inlined: undecided unwinding
define void @unwinding_call_inlined.src(ptr %p) personality ptr @personality {
  invoke void @pass_on(ptr %p) to label %end unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  ret void
end:
  ret void
}
define void @unwinding_call_inlined.tgt(ptr %p) personality ptr @personality {
  invoke void @effect(ptr %p) to label %end unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  ret void
end:
  ret void
}

; replaceable_inlined: undecided @replaceable
define i32 @replaceable_inlined.src() {
  %v = call i32 @replaceable()
  ret i32 %v
}
define i32 @replaceable_inlined.tgt() {
  ret i32 1
}
