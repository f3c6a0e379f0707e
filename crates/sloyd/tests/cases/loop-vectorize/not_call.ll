; passes: loop-vectorize
; A call has no form for vectors.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %b) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %b.i.at = getelementptr inbounds i32, ptr %b, i64 %i
  %b.i = load i32, ptr %b.i.at
  call void @use(i32 %b.i)
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 64
  br i1 %done, label %exit, label %loop

exit:
  ret void
}

declare void @use(i32)
