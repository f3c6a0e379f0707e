; passes: loop-unroll-full,indvars,instcombine
; After one iteration, an index that trails the counter is an induction variable.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %previous = phi i64 [ 999, %entry ], [ %i, %loop ]
  %b.i.at = getelementptr inbounds i32, ptr %b, i64 %previous
  %b.i = load i32, ptr %b.i.at
  %a.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %b.i, ptr %a.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 1000
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
