; passes: always-inline
; The callee's musttail call now ends the caller.
declare i32 @next(i32)

define internal i32 @step(i32 %x) alwaysinline {
  %done = icmp eq i32 %x, 0
  br i1 %done, label %stop, label %go

stop:
  ret i32 1

go:
  %r = musttail call i32 @next(i32 %x)
  ret i32 %r
}

define i32 @f(i32 %x) {
  %r = musttail call i32 @step(i32 %x)
  ret i32 %r
}
