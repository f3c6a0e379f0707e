; passes: gvn
; The load may never run, so it cannot move up.
define i32 @f(i1 %c, ptr %p) {
  br i1 %c, label %one, label %two

one:
  store i32 5, ptr %p
  br label %join

two:
  br label %join

join:
  call void @may_throw()
  %v = load i32, ptr %p
  ret i32 %v
}

declare void @may_throw() memory(none)
