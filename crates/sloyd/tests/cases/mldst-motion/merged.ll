; passes: mldst-motion
; The address is only in bounds where both said so.
define void @f(ptr %p, i1 %c, i32 %a) {
  br i1 %c, label %one, label %two

one:
  %g = getelementptr inbounds i32, ptr %p, i64 1
  store i32 %a, ptr %g
  store i32 0, ptr %p
  br label %join

two:
  %h = getelementptr i32, ptr %p, i64 1
  store i32 7, ptr %h, align 2
  br label %join

join:
  ret void
}
