; passes: licm
; The counter lives in a register.
define void @f(ptr %p) {
entry:
  br label %loop

loop:
  %v = load i32, ptr %p
  %w = add i32 %v, 1
  store i32 %w, ptr %p
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit

exit:
  ret void
}

declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
