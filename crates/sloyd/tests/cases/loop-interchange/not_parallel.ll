; passes: loop-interchange
; The promise is about the inner loop as it is.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %a) {
entry:
  br label %outer

outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner

inner:
  %j = phi i64 [ 1, %outer ], [ %j.next, %inner ]
  %up = add nsw i64 %j, -1
  %right = add nuw nsw i64 %i, 1
  %from = getelementptr inbounds [64 x float], ptr %a, i64 %up, i64 %i
  %v = load float, ptr %from
  %to = getelementptr inbounds [64 x float], ptr %a, i64 %j, i64 %i
  store float %v, ptr %to
  %j.next = add nuw nsw i64 %j, 1
  %j.done = icmp eq i64 %j.next, 64
  br i1 %j.done, label %latch, label %inner, !llvm.loop !0

latch:
  %i.next = add nuw nsw i64 %i, 1
  %i.done = icmp eq i64 %i.next, 60
  br i1 %i.done, label %exit, label %outer

exit:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.parallel_accesses", !1}}
!1 = distinct !{}
