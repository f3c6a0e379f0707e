; passes: loop-vectorize,simplifycfg
; A lane may still hold the start where the scalar loop would not, so `nnan` goes.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define float @f(ptr noalias %a, ptr noalias %b, float %start) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %s = phi float [ %start, %entry ], [ %t, %loop ]
  %a.i.at = getelementptr inbounds float, ptr %a, i64 %i
  %a.i = load float, ptr %a.i.at
  %b.i.at = getelementptr inbounds float, ptr %b, i64 %i
  %b.i = load float, ptr %b.i.at
  %u = call float @llvm.minnum.f32(float %s, float %a.i)
  %t = call nnan float @llvm.minnum.f32(float %u, float %b.i)
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 64
  br i1 %done, label %exit, label %loop, !llvm.loop !0

exit:
  ret float %t
}

!0 = distinct !{!0, !{!"llvm.loop.vectorize.width", i32 4}, !{!"llvm.loop.interleave.count", i32 1}}
