; passes: gvn
; The load moves to the arm that does not store.
define i32 @f(i1 %c, ptr %p) {
  br i1 %c, label %one, label %two

one:
  store i32 5, ptr %p
  br label %join

two:
  br label %join

join:
  %v = load i32, ptr %p
  ret i32 %v
}
