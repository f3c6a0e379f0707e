; passes: dse
; Every iteration stores what was there before the loop.
define void @f(ptr %p) {
entry:
  %v = load i32, ptr %p
  br label %loop

loop:
  store i32 %v, ptr %p
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit

exit:
  ret void
}

declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
