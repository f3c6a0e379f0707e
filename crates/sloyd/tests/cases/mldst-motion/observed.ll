; passes: mldst-motion
; One store may be read, and the other may be seen after an exception.
define void @f(ptr %p, ptr %q, i1 %c) {
  br i1 %c, label %one, label %two

one:
  store i32 1, ptr %p
  %v = load i32, ptr %q
  br label %join

two:
  store i32 2, ptr %p
  br label %join

join:
  ret void
}

define void @throws(ptr %p, i1 %c) {
  br i1 %c, label %one, label %two

one:
  store i32 1, ptr %p
  br label %join

two:
  store i32 2, ptr %p
  call void @may_throw()
  br label %join

join:
  ret void
}

declare void @may_throw() memory(none)
