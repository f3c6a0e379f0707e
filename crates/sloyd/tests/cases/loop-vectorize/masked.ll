; passes: loop-vectorize,instcombine,simplifycfg
; Memory that only some iterations touch is touched only in those lanes.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b) "target-cpu"="x86-64-v3" {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %b.i.at = getelementptr inbounds i32, ptr %b, i64 %i
  %b.i = load i32, ptr %b.i.at
  %c = icmp sgt i32 %b.i, 0
  br i1 %c, label %then, label %latch

then:
  %a.i.at = getelementptr inbounds i32, ptr %a, i64 %i
  %a.i = load i32, ptr %a.i.at
  %v = add i32 %a.i, %b.i
  %a.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %v, ptr %a.to
  br label %latch

latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 32
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
