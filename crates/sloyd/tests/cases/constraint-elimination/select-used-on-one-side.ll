; passes: constraint-elimination
; Only the body needs the step.
define ptr @f(ptr %p, i1 %done) {
entry:
  %step = select i1 %done, i64 0, i64 4
  %next = getelementptr i8, ptr %p, i64 %step
  br i1 %done, label %exit, label %body

body:
  ret ptr %next

exit:
  ret ptr null
}
