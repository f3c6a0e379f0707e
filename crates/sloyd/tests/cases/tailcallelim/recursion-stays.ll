; passes: tailcallelim<recursion-only>
; A subtraction, strict floats, a load after a call that writes, the caller's frame, and another result.
define i32 @difference(i32 %n) {
  %r = call i32 @difference(i32 %n)
  %s = sub i32 %n, %r
  ret i32 %s
}

define float @strict(float %n) {
  %r = call float @strict(float %n)
  %s = fadd float %n, %r
  ret float %s
}

define i32 @loads(ptr %p) {
  %r = call i32 @loads(ptr %p)
  %v = load i32, ptr %p
  %s = add i32 %v, %r
  ret i32 %s
}

define void @frame(ptr captures(none) %p) {
  %a = alloca i32
  call void @frame(ptr %a)
  ret void
}

define i32 @other(i32 %n) {
  %r = call i32 @other(i32 0)
  ret i32 %n
}
