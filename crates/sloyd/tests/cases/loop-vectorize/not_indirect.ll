; passes: loop-vectorize
; An address from memory may be that of any other iteration.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %b.i.at = getelementptr inbounds i64, ptr %b, i64 %i
  %b.i = load i64, ptr %b.i.at
  %a.i.at = getelementptr inbounds i32, ptr %a, i64 %b.i
  %a.i = load i32, ptr %a.i.at
  %v = add i32 %a.i, 1
  store i32 %v, ptr %a.i.at
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 64
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
