; passes: always-inline
; The caller goes on after it, so it is a plain call too.
declare i32 @next(i32)

define internal i32 @step(i32 %x) alwaysinline {
  %r = musttail call i32 @next(i32 %x)
  ret i32 %r
}

define i32 @f(i32 %x) {
  %r = call i32 @step(i32 %x)
  %s = add i32 %r, 1
  ret i32 %s
}
