; passes: lcssa
; No use lies behind the other exit.

define i1 @f() {
entry:
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %latch, label %a
latch:
  %d = call i1 @more()
  br i1 %d, label %loop, label %b
a:
  ret i1 false
b:
  ret i1 %c
}

declare i1 @more()
