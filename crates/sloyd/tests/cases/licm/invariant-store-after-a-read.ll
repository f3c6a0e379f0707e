; passes: licm
; The first read must not see the store, and the last may throw.
define void @f(ptr %p) {
entry:
  br label %loop

loop:
  %v = call i32 @peek(ptr %p)
  store i32 1, ptr %p
  call void @use(i32 %v) memory(none)
  br label %loop
}

declare void @use(i32)
declare i32 @peek(ptr) nounwind willreturn memory(read)
