; passes: sroa
define void @copied_out(ptr %out, i32 %a, i32 %b) {
  %s = alloca [2 x i32]
  %second = getelementptr i32, ptr %s, i64 1
  store i32 %a, ptr %s
  store i32 %b, ptr %second
  %v = load i64, ptr %s
  store i64 %v, ptr %out, align 8
  ret void
}

define i64 @not_with_another_use(ptr %out, i32 %a, i32 %b) {
  %s = alloca [2 x i32]
  %second = getelementptr i32, ptr %s, i64 1
  store i32 %a, ptr %s
  store i32 %b, ptr %second
  %v = load i64, ptr %s
  store i64 %v, ptr %out
  ret i64 %v
}

define void @not_a_volatile_store(ptr %out, i32 %a, i32 %b) {
  %s = alloca [2 x i32]
  %second = getelementptr i32, ptr %s, i64 1
  store i32 %a, ptr %s
  store i32 %b, ptr %second
  %v = load i64, ptr %s
  store volatile i64 %v, ptr %out
  ret void
}
