; passes: ipsccp
define internal i32 @same_argument(i32 %x) {
  %r = add i32 %x, 1
  ret i32 %r
}

define internal i32 @two_arguments(i32 %x) {
  %r = add i32 %x, 1
  ret i32 %r
}

define i32 @not_exported(i32 %x) {
  %r = add i32 %x, 1
  ret i32 %r
}

define weak i32 @not_replaceable() {
  ret i32 1
}

define void @caller() {
  %a = call i32 @same_argument(i32 1)
  call void @f(i32 %a)
  %b = call i32 @two_arguments(i32 1)
  %c = call i32 @two_arguments(i32 5)
  %d = udiv i32 %c, 7
  call void @f(i32 %d)
  %e = call i32 @not_exported(i32 1)
  call void @f(i32 %e)
  %g = call i32 @not_replaceable()
  call void @f(i32 %g)
  ret void
}

declare void @f(i32)
