; passes: instcombine
target datalayout = "e-i64:64-n8:16:32:64"

@squares = private constant [8 x i16] [i16 0, i16 1, i16 4, i16 9, i16 16, i16 25, i16 36, i16 49]
@triples = private constant [3 x [3 x i32]] [[3 x i32] [i32 1, i32 2, i32 3], [3 x i32] [i32 4, i32 5, i32 6], [3 x i32] [i32 7, i32 8, i32 9]]
@far = private addrspace(4) constant [4 x i32] [i32 3, i32 1, i32 4, i32 1]
@type = external constant i8

declare void @see(ptr)
declare ptr @calloc(i64, i64) allockind("alloc,zeroed") allocsize(0, 1) "alloc-family"="malloc"
declare i32 @__gxx_personality_v0(...)

define i1 @table_test_is_a_range(i64 %i) {
  %at = getelementptr inbounds i16, ptr @squares, i64 %i
  %square = load i16, ptr %at
  %small = icmp ult i16 %square, 10
  ret i1 %small
}

; Without inbounds, twelve times the index may wrap to the middle of an element.
define i1 @table_with_a_stride_that_wraps(i64 %i) {
  %at = getelementptr [3 x i32], ptr @triples, i64 %i
  %element = load i32, ptr %at
  %is = icmp eq i32 %element, 5
  ret i1 %is
}

define i32 @copy_of_a_constant_elsewhere(i64 %i) {
  %copy = alloca [4 x i32], align 4
  call void @llvm.memcpy.p0.p4.i64(ptr %copy, ptr addrspace(4) @far, i64 16, i1 false)
  %at = getelementptr inbounds i32, ptr %copy, i64 %i
  %element = load i32, ptr %at
  ret i32 %element
}

; The pointer keeps its type, and so what it is based on.
define ptr @through_a_short_copy(ptr %from) {
  %slot = alloca ptr
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 8, i1 false)
  %pointer = load ptr, ptr %slot
  ret ptr %pointer
}

define i64 @never_written(i64 %count) {
  %zeros = call ptr @calloc(i64 %count, i64 8)
  %first = load i64, ptr %zeros
  ret i64 %first
}

define i1 @address_only_compared(ptr %other) {
  %slot = alloca i32
  call void @see(ptr captures(none) %slot)
  %same = icmp eq ptr %slot, %other
  ret i1 %same
}

define i1 @address_seen_elsewhere(ptr %where) {
  %slot = alloca i32
  call void @see(ptr %slot)
  %other = load ptr, ptr %where
  %same = icmp eq ptr %slot, %other
  ret i1 %same
}

define i64 @bytes_left() {
  %slot = alloca [40 x i8]
  %inside = getelementptr i8, ptr %slot, i64 15
  %size = call i64 @llvm.objectsize.i64.p0(ptr %inside, i1 false, i1 true, i1 false)
  ret i64 %size
}

define void @only_the_restore_that_frees_stays(i64 %size) {
  %idle = call ptr @llvm.stacksave.p0()
  call void @llvm.stackrestore.p0(ptr %idle)
  %needed = call ptr @llvm.stacksave.p0()
  %slot = alloca i8, i64 %size
  call void @see(ptr %slot)
  call void @llvm.stackrestore.p0(ptr %needed)
  call void @see(ptr null)
  ret void
}

define i64 @distance_along_a_chain(ptr %base, i64 %row, i64 %column) {
  %start = getelementptr inbounds [10 x i32], ptr %base, i64 %row
  %cell = getelementptr inbounds i32, ptr %start, i64 %column
  %to = ptrtoint ptr %cell to i64
  %from = ptrtoint ptr %base to i64
  %distance = sub i64 %to, %from
  ret i64 %distance
}

define ptr @two_masks(ptr %p) {
  %once = call ptr @llvm.ptrmask.p0.i64(ptr %p, i64 -8)
  %twice = call ptr @llvm.ptrmask.p0.i64(ptr %once, i64 -32)
  ret ptr %twice
}

define i32 @atomics(ptr %p) {
  %same = atomicrmw and ptr %p, i32 -1 acquire
  %cleared = atomicrmw umin ptr %p, i32 0 release
  fence acquire
  fence seq_cst
  ret i32 %same
}

define void @clauses() personality ptr @__gxx_personality_v0 {
  invoke void @see(ptr null) to label %done unwind label %pad
pad:
  landingpad { ptr, i32 } cleanup catch ptr @type catch ptr @type catch ptr null filter [1 x ptr] [ptr @type]
  br label %done
done:
  ret void
}
