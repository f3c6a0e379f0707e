; passes: loop-vectorize,instcombine,simplifycfg
; Lanes outside the mask divide by one.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %b.i.at = getelementptr inbounds i32, ptr %b, i64 %i
  %b.i = load i32, ptr %b.i.at
  %c = icmp ne i32 %b.i, 0
  br i1 %c, label %then, label %latch

then:
  %q = udiv i32 100, %b.i
  br label %latch

latch:
  %v = phi i32 [ 0, %loop ], [ %q, %then ]
  %a.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %v, ptr %a.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 16
  br i1 %done, label %exit, label %loop, !llvm.loop !0

exit:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.vectorize.width", i32 4}, !{!"llvm.loop.interleave.count", i32 1}}
