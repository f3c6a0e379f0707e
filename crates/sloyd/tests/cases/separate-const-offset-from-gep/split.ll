; passes: separate-const-offset-from-gep,early-cse
; passes(lower-gep): separate-const-offset-from-gep<lower-gep>,early-cse
; passes(lower-arith): separate-const-offset-from-gep<lower-arith>,early-cse
target triple = "aarch64-linux-gnu"

%record = type { [4 x i32], [8 x double] }

define ptr @through_an_extension(ptr %p, i32 %i) {
  %next = add nsw i32 %i, 2
  %wide = sext i32 %next to i64
  %at = getelementptr inbounds i32, ptr %p, i64 %wide
  ret ptr %at
}

define ptr @not_where_the_index_may_wrap(ptr %p, i32 %i) {
  %next = add i32 %i, 2
  %wide = sext i32 %next to i64
  %at = getelementptr inbounds i32, ptr %p, i64 %wide
  ret ptr %at
}

define ptr @field(ptr %p, i64 %i) {
  %at = getelementptr inbounds nuw %record, ptr %p, i64 0, i32 1, i64 %i
  ret ptr %at
}

define void @far_neighbours(ptr %p, i64 %i) {
  %own = getelementptr [50001 x i8], ptr %p, i64 %i
  store i8 0, ptr %own
  %next = add i64 %i, 1
  %neighbour = getelementptr [50001 x i8], ptr %p, i64 %next
  store i8 1, ptr %neighbour
  ret void
}

define ptr @from_the_end(ptr %p, i64 %n, i64 %i) {
  %not = xor i64 %i, -1
  %index = add i64 %not, %n
  %at = getelementptr i32, ptr %p, i64 %index
  ret ptr %at
}

@small = global [100 x i16] zeroinitializer

define void @wrapping_would_leave_the_object(i32 %i, i8 %j) {
  %next = add i32 %i, 1
  %at = getelementptr inbounds i16, ptr @small, i32 %next
  store i16 0, ptr %at
  %may.wrap = add i8 %j, -90
  %stays = getelementptr inbounds i16, ptr @small, i8 %may.wrap
  store i16 1, ptr %stays
  ret void
}

define ptr @within_a_scalable_vector(ptr %p, i64 %i) {
  %next = add i64 %i, 1
  %at = getelementptr <vscale x 2 x i64>, ptr %p, i64 %next, i64 %next
  ret ptr %at
}
