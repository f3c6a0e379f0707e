declare i64 @strlen(ptr)
declare i32 @memcmp(ptr, ptr, i64)
declare i32 @bcmp(ptr, ptr, i64)
declare i64 @fread(ptr, i64, i64, ptr)
declare void @left()
declare void @right()

; second_letter: proved
define i1 @second_letter.src(ptr %s) {
  %n = call i64 @strlen(ptr %s)
  %r = icmp ugt i64 %n, 1
  ret i1 %r
}
define i1 @second_letter.tgt(ptr %s) {
  %a = load i8, ptr %s
  %has_first = icmp ne i8 %a, 0
  br i1 %has_first, label %more, label %empty
more:
  %next = getelementptr i8, ptr %s, i64 1
  %b = load i8, ptr %next
  %r = icmp ne i8 %b, 0
  ret i1 %r
empty:
  ret i1 false
}

; past_the_end_of_a_string: refuted UndefinedBehaviour
define void @past_the_end_of_a_string.src(ptr %s) {
  %n = call i64 @strlen(ptr %s)
  ret void
}
define void @past_the_end_of_a_string.tgt(ptr %s) {
  %next = getelementptr i8, ptr %s, i64 1
  %b = load i8, ptr %next
  ret void
}

; strings_may_be_long: undecided string
define i1 @strings_may_be_long.src(ptr %s) {
  %n = call i64 @strlen(ptr %s)
  %r = icmp eq i64 %n, 500
  ret i1 %r
}
define i1 @strings_may_be_long.tgt(ptr %s) {
  ret i1 false
}

; order_serves_for_equality: proved
define i32 @order_serves_for_equality.src(ptr noundef %a, ptr noundef %b, i64 %n) {
  %r = call i32 @bcmp(ptr %a, ptr %b, i64 %n)
  ret i32 %r
}
define i32 @order_serves_for_equality.tgt(ptr noundef %a, ptr noundef %b, i64 %n) {
  %r = call i32 @memcmp(ptr %a, ptr %b, i64 %n)
  ret i32 %r
}

; compared_bytes_may_differ: refuted Value
define i32 @compared_bytes_may_differ.src(ptr %a, ptr %b, i64 %n) {
  %r = call i32 @memcmp(ptr %a, ptr %b, i64 %n)
  ret i32 %r
}
define i32 @compared_bytes_may_differ.tgt(ptr %a, ptr %b, i64 %n) {
  ret i32 0
}

; reading_items_of_no_size: proved
define i64 @reading_items_of_no_size.src(ptr %to, i64 %count, ptr %file) {
  %r = call i64 @fread(ptr %to, i64 0, i64 %count, ptr %file)
  ret i64 %r
}
define i64 @reading_items_of_no_size.tgt(ptr %to, i64 %count, ptr %file) {
  ret i64 0
}

; splitting_floats: proved
define {<2 x float>, <2 x i32>} @splitting_floats.src() {
  %r = call {<2 x float>, <2 x i32>} @llvm.frexp.v2f32.v2i32(<2 x float> <float -12.0, float 0x36B8000000000000>)
  ret {<2 x float>, <2 x i32>} %r
}
define {<2 x float>, <2 x i32>} @splitting_floats.tgt() {
  ret {<2 x float>, <2 x i32>} {<2 x float> <float -0.75, float 0.75>, <2 x i32> <i32 4, i32 -147>}
}

; cancelling_downward: proved
define double @cancelling_downward.src() strictfp {
  %r = call double @llvm.experimental.constrained.fadd.f64(double 3.0, double -3.0, metadata !"round.downward", metadata !"fpexcept.ignore")
  ret double %r
}
define double @cancelling_downward.tgt() strictfp {
  ret double -0.0
}

; cancelling_in_any_mode: refuted Value
define double @cancelling_in_any_mode.src() strictfp {
  %r = call double @llvm.experimental.constrained.fadd.f64(double 3.0, double -3.0, metadata !"round.dynamic", metadata !"fpexcept.ignore")
  ret double %r
}
define double @cancelling_in_any_mode.tgt() strictfp {
  ret double 0.0
}

; inexact_upward: undecided direction
define double @inexact_upward.src() strictfp {
  %r = call double @llvm.experimental.constrained.fadd.f64(double 1.0, double 1.0e-30, metadata !"round.upward", metadata !"fpexcept.ignore")
  ret double %r
}
define double @inexact_upward.tgt() strictfp {
  ret double 1.0
}

; flag_on_a_masked_load: refuted Poison
define <2 x float> @flag_on_a_masked_load.src(<2 x float> %kept) {
  ret <2 x float> %kept
}
define <2 x float> @flag_on_a_masked_load.tgt(<2 x float> %kept) {
  %r = call nnan <2 x float> @llvm.masked.load.v2f32.p0(ptr null, <2 x i1> zeroinitializer, <2 x float> %kept)
  ret <2 x float> %r
}

; only_callee: proved
define void @only_callee.src(ptr %f) {
  call void %f(), !callees !0
  ret void
}
define void @only_callee.tgt(ptr %f) {
  call void @left()
  ret void
}

; unlisted_callee: refuted UndefinedBehaviour
define void @unlisted_callee.src(i1 noundef %c) {
  %f = select i1 %c, ptr @left, ptr @right
  call void %f()
  ret void
}
define void @unlisted_callee.tgt(i1 noundef %c) {
  %f = select i1 %c, ptr @left, ptr @right
  call void %f(), !callees !0
  ret void
}

; one_of_two_callees: refuted Calls
define void @one_of_two_callees.src(ptr %f) {
  call void %f(), !callees !1
  ret void
}
define void @one_of_two_callees.tgt(ptr %f) {
  call void @left()
  ret void
}

; copy_of_a_list: proved
define i64 @copy_of_a_list.src(...) {
  %list = alloca [3 x ptr]
  %copy = alloca [3 x ptr]
  call void @llvm.va_start.p0(ptr %list)
  call void @llvm.va_copy.p0(ptr %copy, ptr %list)
  %skipped = va_arg ptr %list, i64
  %r = va_arg ptr %copy, i64
  ret i64 %r
}
define i64 @copy_of_a_list.tgt(...) {
  %list = alloca [3 x ptr]
  call void @llvm.va_start.p0(ptr %list)
  %r = va_arg ptr %list, i64
  ret i64 %r
}

; arguments_in_order: refuted Value
define i8 @arguments_in_order.src(...) {
  %list = alloca [3 x ptr]
  call void @llvm.va_start.p0(ptr %list)
  %first = va_arg ptr %list, i8
  %second = va_arg ptr %list, i8
  %r = sub i8 %first, %second
  ret i8 %r
}
define i8 @arguments_in_order.tgt(...) {
  ret i8 0
}

; list_that_is_looked_into: undecided va_start
define i32 @list_that_is_looked_into.src(...) {
  %list = alloca [3 x ptr]
  call void @llvm.va_start.p0(ptr %list)
  %field = getelementptr i8, ptr %list, i64 4
  %r = load i32, ptr %field
  ret i32 %r
}
define i32 @list_that_is_looked_into.tgt(...) {
  ret i32 0
}

; list_that_another_pointer_reaches: undecided va_arg
define i16 @list_that_another_pointer_reaches.src(ptr %list, ptr %other) {
  %taken = va_arg ptr %list, float
  %field = getelementptr i8, ptr %other, i64 6
  %r = load i16, ptr %field
  ret i16 %r
}
define i16 @list_that_another_pointer_reaches.tgt(ptr %list, ptr %other) {
  %field = getelementptr i8, ptr %other, i64 6
  %r = load i16, ptr %field
  %taken = va_arg ptr %list, float
  ret i16 %r
}

; argument_of_another_shape: undecided va_arg
define i32 @argument_of_another_shape.src(ptr %list) {
  %r = va_arg ptr %list, i32
  ret i32 %r
}
define i32 @argument_of_another_shape.tgt(ptr %list) {
  %v = va_arg ptr %list, <1 x i32>
  %r = extractelement <1 x i32> %v, i64 0
  ret i32 %r
}

; vector_for_a_struct: refuted Calls
define void @vector_for_a_struct.src(ptr %f) {
  call void %f({float, float} {float 1.0, float 2.0})
  ret void
}
define void @vector_for_a_struct.tgt(ptr %f) {
  call void %f(<2 x float> <float 1.0, float 2.0>)
  ret void
}

; flag_on_a_constrained_difference: refuted Poison
define half @flag_on_a_constrained_difference.src() strictfp {
  %r = call half @llvm.experimental.constrained.fsub.f16(half 0xH7C00, half 0xH7C00, metadata !"round.dynamic", metadata !"fpexcept.ignore")
  ret half %r
}
define half @flag_on_a_constrained_difference.tgt() strictfp {
  %r = call ninf half @llvm.experimental.constrained.fsub.f16(half 0xH7C00, half 0xH7C00, metadata !"round.dynamic", metadata !"fpexcept.ignore")
  ret half %r
}

; comparing_two_bytes_at_once: proved
define i1 @comparing_two_bytes_at_once.src(ptr noundef %a) {
  %order = call i32 @memcmp(ptr %a, ptr @two, i64 2)
  %r = icmp eq i32 %order, 0
  ret i1 %r
}
define i1 @comparing_two_bytes_at_once.tgt(ptr noundef %a) {
  %both = load i16, ptr %a, align 1
  %r = icmp eq i16 %both, 257
  ret i1 %r
}

@two = constant i16 257

!0 = !{ptr @left}
!1 = !{ptr @left, ptr @right}
