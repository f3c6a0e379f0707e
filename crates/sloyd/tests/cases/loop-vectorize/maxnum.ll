; passes: loop-vectorize,instcombine,simplifycfg
; A signaling NaN would make a lane forget its maximum, so NaNs are made quiet.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define float @f(ptr %a) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %s = phi float [ 0.0, %entry ], [ %t, %loop ]
  %a.i.at = getelementptr inbounds float, ptr %a, i64 %i
  %a.i = load float, ptr %a.i.at
  %t = call float @llvm.maxnum.f32(float %s, float %a.i)
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 1024
  br i1 %done, label %exit, label %loop

exit:
  ret float %t
}
