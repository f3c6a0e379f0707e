; passes: gvn
; The sum is added to the arm that lacks it.
define i32 @f(i1 %c, i32 %a) {
  br i1 %c, label %one, label %two

one:
  %x = add i32 %a, 1
  call void @use(i32 %x)
  br label %join

two:
  br label %join

join:
  %y = add i32 %a, 1
  ret i32 %y
}

declare void @use(i32)
