; passes: loop-rotate
; The header has no exit to guard with.

define void @f() {
entry:
  br label %head
head:
  %c = call i1 @more()
  br i1 %c, label %arm, label %latch
arm:
  %d = call i1 @more()
  br i1 %d, label %latch, label %exit
latch:
  call void @use(i32 0)
  br label %head
exit:
  ret void
}

declare void @use(i32)

declare i1 @more()
