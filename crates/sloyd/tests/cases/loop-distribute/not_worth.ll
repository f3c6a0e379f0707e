; passes: loop-distribute
; The recurrence leaves time enough for the other store.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.i.at = getelementptr inbounds i32, ptr %a, i64 %i
  %a.i = load i32, ptr %a.i.at
  %v = mul i32 %a.i, 3
  %j = add nuw nsw i64 %i, 1
  %a.to = getelementptr inbounds i32, ptr %a, i64 %j
  store i32 %v, ptr %a.to
  %b.to = getelementptr inbounds i32, ptr %b, i64 %i
  store i32 5, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
