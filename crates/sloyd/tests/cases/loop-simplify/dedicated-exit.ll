; passes: loop-simplify
; The exit is also reached from outside.

define void @f(i1 %c) {
entry:
  br i1 %c, label %before, label %exit
before:
  br label %loop
loop:
  %go = call i1 @more()
  br i1 %go, label %loop, label %exit
exit:
  ret void
}

declare i1 @more()
