define i32 @big_endian_load(ptr %p) {
  %high = load i8, ptr %p
  %next = getelementptr i8, ptr %p, i64 1
  %low = load i8, ptr %next
  %wide_high = zext i8 %high to i32
  %wide_low = zext i8 %low to i32
  %raised = shl i32 %wide_high, 8
  %both = or i32 %raised, %wide_low
  ret i32 %both
}

define i16 @not_across_a_store(ptr %p, ptr %other) {
  %low = load i8, ptr %p
  store i8 0, ptr %other
  %next = getelementptr i8, ptr %p, i64 1
  %high = load i8, ptr %next
  %wide_high = zext i8 %high to i16
  %wide_low = zext i8 %low to i16
  %raised = shl i16 %wide_high, 8
  %both = or i16 %raised, %wide_low
  ret i16 %both
}

define void @little_endian_store(ptr %p, i32 %x) {
  %low = trunc i32 %x to i8
  store i8 %low, ptr %p
  %lowered = lshr i32 %x, 8
  %high = trunc i32 %lowered to i8
  %next = getelementptr i8, ptr %p, i64 1
  store i8 %high, ptr %next
  ret void
}

define void @constants_around_another_store(ptr %p, i32 %x) {
  store i16 1, ptr %p
  %far = getelementptr i8, ptr %p, i64 8
  store i32 %x, ptr %far
  %next = getelementptr i8, ptr %p, i64 2
  store i16 2, ptr %next
  ret void
}
