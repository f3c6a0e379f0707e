; passes: loop-unroll-full
; Each copy has its own inner loop.
define void @f(ptr %p, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br label %inner

inner:
  %go = call i1 @more()
  br i1 %go, label %inner, label %latch

latch:
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, 2
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
