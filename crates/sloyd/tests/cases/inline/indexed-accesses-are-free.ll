; passes: inline<threshold=5>
; The loads scale their own indices, so the callee is no larger than its call.
target triple = "x86_64-unknown-linux-gnu"

define i32 @sum(ptr %p, i64 %i) {
  %a = getelementptr i8, ptr %p, i64 %i
  %b = getelementptr i16, ptr %p, i64 %i
  %c = getelementptr i32, ptr %p, i64 %i
  %d = getelementptr i64, ptr %p, i64 %i
  %w = load i32, ptr %a
  %x = load i32, ptr %b
  %y = load i32, ptr %c
  %z = load i32, ptr %d
  %s = add i32 %w, %x
  %t = add i32 %y, %z
  %r = add i32 %s, %t
  ret i32 %r
}

define i32 @f(ptr %p, i64 %i) {
  %r = call i32 @sum(ptr %p, i64 %i)
  ret i32 %r
}
