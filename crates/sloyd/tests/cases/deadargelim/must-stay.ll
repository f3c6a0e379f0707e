; passes: deadargelim
; A definition that the linker may replace, and the two ends of a musttail call.
define linkonce_odr void @replaceable(i32 %idle) {
  ret void
}

define internal i32 @tied(i32 %n) {
  call void @use(i32 %n)
  ret i32 0
}

define internal i32 @ties(i32 %n) {
  %r = musttail call i32 @tied(i32 %n)
  ret i32 %r
}

define void @caller(i32 %a) {
  call void @replaceable(i32 %a)
  call i32 @ties(i32 %a)
  ret void
}

declare void @use(i32)
