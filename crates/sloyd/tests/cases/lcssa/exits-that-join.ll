; passes: lcssa
; Each exit gets a phi, and so does the join.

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
  br label %join
b:
  br label %join
join:
  ret i1 %c
}

declare i1 @more()
