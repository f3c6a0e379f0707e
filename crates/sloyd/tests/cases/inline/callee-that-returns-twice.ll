; passes: inline
; The caller's other code does not expect a second return.
define i32 @mark(ptr %buffer) {
  %r = call i32 @setjmp(ptr %buffer)
  ret i32 %r
}

define i32 @f(ptr %buffer) {
  %r = call i32 @mark(ptr %buffer)
  ret i32 %r
}

declare i32 @setjmp(ptr) returns_twice
