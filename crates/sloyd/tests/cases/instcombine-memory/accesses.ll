; passes: instcombine
target datalayout = "e-i64:64-n8:16:32:64"

@table = constant [3 x i16] [i16 10, i16 20, i16 30], align 2
@word = constant [6 x i8] c"plane\00"

declare void @unknown()
declare noalias ptr @malloc(i64)
declare void @free(ptr)
declare i64 @strlen(ptr)
declare ptr @strchr(ptr, i32)

define i32 @past_other_field(ptr %p, i32 %x) {
  %next = getelementptr inbounds i32, ptr %p, i32 1
  store i32 %x, ptr %p
  store i32 0, ptr %next
  %v = load i32, ptr %p
  ret i32 %v
}

define i32 @not_past_overlap(ptr %p, i32 %x) {
  %inside = getelementptr i8, ptr %p, i64 3
  store i32 %x, ptr %p
  store i8 0, ptr %inside
  %v = load i32, ptr %p
  ret i32 %v
}

define i32 @past_other_type_only(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p, !tbaa !4
  store float 0.0, ptr %q, !tbaa !5
  %known = load i32, ptr %p, !tbaa !4
  store i8 0, ptr %q, !tbaa !6
  %unknown = load i32, ptr %p, !tbaa !4
  %v = sub i32 %known, %unknown
  ret i32 %v
}

define i8 @earlier_load_loses_its_range(ptr %p) {
  %first = load i8, ptr %p, !range !{i8 0, i8 100}
  %second = load i8, ptr %p
  %both = mul i8 %first, %second
  ret i8 %both
}

define void @store_seen_by_call(ptr %p) {
  store i8 1, ptr %p
  call void @unknown()
  store i8 2, ptr %p
  store i8 3, ptr %p
  ret void
}

define void @both_ways(i1 %c, ptr %p) {
  br i1 %c, label %one, label %two
one:
  store i8 1, ptr %p
  br label %join
two:
  store i8 2, ptr %p
  br label %join
join:
  call void @unknown()
  ret void
}

define i16 @copy_of_constant(i64 %i) {
  %local = alloca [3 x i16], align 2
  call void @llvm.memcpy.p0.p0.i64(ptr %local, ptr @table, i64 6, i1 false)
  %at = getelementptr inbounds [3 x i16], ptr %local, i64 0, i64 %i
  %v = load i16, ptr %at
  ret i16 %v
}

define i1 @never_read() {
  %block = call ptr @malloc(i64 8)
  %failed = icmp eq ptr %block, null
  store i8 1, ptr %block
  call void @free(ptr %block)
  ret i1 %failed
}

define void @lifetime_with_work(ptr %out) {
  %slot = alloca i8
  call void @llvm.lifetime.start.p0(ptr %slot)
  store volatile i8 1, ptr %slot
  call void @llvm.lifetime.end.p0(ptr %slot)
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @llvm.lifetime.end.p0(ptr %slot)
  ret void
}

define i1 @order_needs_bounds(ptr %p, i64 %i, ptr %out) {
  %wrapping = getelementptr i8, ptr %p, i64 %i
  %unknown = icmp ult ptr %wrapping, %p
  store i1 %unknown, ptr %out
  %bounded = getelementptr inbounds i8, ptr %p, i64 %i
  %before = icmp ult ptr %bounded, %p
  ret i1 %before
}

define i64 @strings() {
  %rest = call ptr @strchr(ptr @word, i32 97)
  %length = call i64 @strlen(ptr %rest)
  %own = call i64 @strlen(ptr @word) nobuiltin
  %v = add i64 %own, %length
  ret i64 %v
}

define { ptr, i32 } @taken_apart_and_rebuilt({ ptr, i32 } %whole) {
  %a = extractvalue { ptr, i32 } %whole, 0
  %b = extractvalue { ptr, i32 } %whole, 1
  %half = insertvalue { ptr, i32 } undef, ptr %a, 0
  %again = insertvalue { ptr, i32 } %half, i32 %b, 1
  ret { ptr, i32 } %again
}

; The merged load may be of either type, so it is of the kind that both are.
define i32 @loads_of_two_types_merge(i1 %c, ptr %p, ptr %q) {
  br i1 %c, label %one, label %other
one:
  %a = load i32, ptr %p, !tbaa !4
  br label %join
other:
  %b = load i32, ptr %q, !tbaa !5
  br label %join
join:
  %v = phi i32 [ %a, %one ], [ %b, %other ]
  ret i32 %v
}

; One poison byte spoils all of the integer, but only one lane of the vector.
define <2 x i32> @lanes_are_not_taken_from_a_wider_load(ptr %p, ptr %q) {
  %whole = load i64, ptr %p
  %lanes = load <2 x i32>, ptr %p
  store i64 %whole, ptr %q
  ret <2 x i32> %lanes
}

define i64 @a_wider_load_is_taken_from_lanes(ptr %p, ptr %q) {
  %lanes = load <2 x i32>, ptr %p
  %whole = load i64, ptr %p
  store <2 x i32> %lanes, ptr %q
  ret i64 %whole
}

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
!6 = !{!1, !1, i64 0}
