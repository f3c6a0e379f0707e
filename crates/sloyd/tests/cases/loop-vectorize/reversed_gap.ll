; passes: loop-vectorize,instcombine,simplifycfg
; The gap of a record lies towards the next iteration.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %k = shl nuw nsw i64 %i, 1
  %j = sub nsw i64 126, %k
  %b.i.at = getelementptr inbounds i32, ptr %b, i64 %j
  %b.i = load i32, ptr %b.i.at
  %a.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %b.i, ptr %a.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 64
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
