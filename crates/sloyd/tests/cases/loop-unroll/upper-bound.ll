; passes: loop-unroll
; The loop runs three times at most.
target datalayout = "e-n8:16:32:64"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %p, i64 %n) {
entry:
  %low = and i64 %n, 1
  %few = add i64 %low, 2
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %t = trunc i64 %i to i32
  call void @use(i32 %t)
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %few
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare void @use(i32)
