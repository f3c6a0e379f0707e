; passes: deadargelim
; %idle and the result only go round. What was computed for them goes too.
define internal noundef i32 @f(i32 noundef %idle, i32 signext %n) {
  call void @use(i32 %n)
  %r = call i32 @f(i32 %idle, i32 signext 1)
  ret i32 %r
}

define void @caller(i32 %a) {
  %m = mul i32 %a, %a
  %r = call noundef i32 @f(i32 %m, i32 signext %a)
  ret void
}

declare void @use(i32)
