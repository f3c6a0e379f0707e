; passes: loop-vectorize,simplifycfg
; A step of two bytes is not that of an `i16` under every layout.
target datalayout = "e-m:e-i16:32-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = shl nuw nsw i64 %i, 1
  %to = getelementptr inbounds i8, ptr %a, i64 %j
  store i16 7, ptr %to, align 2
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 64
  br i1 %done, label %exit, label %loop, !llvm.loop !0

exit:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.vectorize.width", i32 4}, !{!"llvm.loop.interleave.count", i32 1}}
