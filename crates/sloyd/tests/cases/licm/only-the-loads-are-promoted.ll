; passes: licm
; A store that may not run cannot move to the exit: another thread may own the memory.
define void @f(ptr %p) {
entry:
  br label %loop

loop:
  %v = load i32, ptr %p
  %odd = trunc i32 %v to i1
  br i1 %odd, label %write, label %latch

write:
  %w = lshr i32 %v, 1
  store i32 %w, ptr %p
  br label %latch

latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit

exit:
  ret void
}

declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
