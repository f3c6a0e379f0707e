; passes: lcssa,loop-vectorize
; The array may end at the element that is found.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i64 @f(ptr %a, ptr noalias %b, i32 %key, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %a.i.at = getelementptr inbounds i32, ptr %a, i64 %i
  %a.i = load i32, ptr %a.i.at
  %c = icmp eq i32 %a.i, %key
  br i1 %c, label %found, label %latch

latch:
  %b.to = getelementptr inbounds i32, ptr %b, i64 %i
  store i32 0, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i64 -1

found:
  ret i64 %i
}
