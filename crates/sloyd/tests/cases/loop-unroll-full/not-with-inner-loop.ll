; passes: loop-unroll-full
; Only innermost loops are unrolled.

define void @f(i32 %n) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br label %inner
inner:
  %again = call i1 @more()
  br i1 %again, label %inner, label %latch
latch:
  %next = add nsw i32 %i, 1
  %go = icmp slt i32 %next, 2
  br i1 %go, label %outer, label %exit
exit:
  ret void
}

declare i1 @more()
