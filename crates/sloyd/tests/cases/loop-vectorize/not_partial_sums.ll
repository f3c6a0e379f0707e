; passes: lcssa,loop-vectorize
; Each partial sum is stored.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i32 @f(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %s = phi i32 [ 0, %entry ], [ %t, %loop ]
  %b.i.at = getelementptr inbounds i32, ptr %b, i64 %i
  %b.i = load i32, ptr %b.i.at
  %t = add i32 %s, %b.i
  %a.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %t, ptr %a.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 64
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %t
}
