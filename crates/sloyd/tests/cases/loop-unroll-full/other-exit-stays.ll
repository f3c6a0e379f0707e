; passes: loop-unroll-full
; Only the counted exit is decided.

define i32 @f() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %c = call i1 @more()
  br i1 %c, label %latch, label %exit
latch:
  %next = add i32 %i, 1
  %go = icmp ult i32 %next, 2
  br i1 %go, label %loop, label %exit
exit:
  %r = phi i32 [ %i, %loop ], [ -1, %latch ]
  ret i32 %r
}

declare i1 @more()
