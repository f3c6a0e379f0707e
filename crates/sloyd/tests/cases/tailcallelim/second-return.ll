; passes: tailcallelim
; The frame must outlive every call.
define void @f(ptr %buffer) {
  %r = call i32 @setjmp(ptr %buffer)
  call void @anything()
  ret void
}

declare void @anything()
declare i32 @setjmp(ptr) returns_twice
