@text = constant [8 x i8] c"sloyd!\0A\00"

define void @last_piece_overlaps(ptr %to, ptr %from) {
  call void @llvm.memcpy(ptr align 16 %to, ptr align 4 %from, i64 23, i1 false)
  ret void
}

define void @volatile_pieces_do_not(ptr %to) {
  call void @llvm.memset(ptr %to, i8 1, i64 7, i1 true)
  ret void
}

define void @no_vectors(ptr %to, ptr %from) noimplicitfloat {
  call void @llvm.memmove(ptr %to, ptr %from, i64 16, i1 false)
  ret void
}

define void @string_is_immediate(ptr %to) {
  call void @llvm.memcpy(ptr %to, ptr @text, i64 8, i1 false)
  ret void
}

define void @call_stays_tail(ptr %to, i8 %byte, i32 %length) {
  tail call void @llvm.memset(ptr %to, i8 %byte, i32 %length, i1 false)
  ret void
}
