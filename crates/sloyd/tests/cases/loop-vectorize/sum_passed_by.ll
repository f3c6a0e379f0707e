; passes: loop-vectorize,instcombine,simplifycfg
; If no term is added, the result is the start, even a NaN or -0. So the reduction has no nnan, ninf or nsz.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define float @f(ptr %a, float %start) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi float [ %start, %entry ], [ %chosen, %loop ]
  %at = getelementptr float, ptr %a, i64 %i
  %term = load float, ptr %at
  %is_positive = fcmp ogt float %term, 0.0
  %added = fadd fast float %sum, %term
  %chosen = select i1 %is_positive, float %added, float %sum
  %next = add i64 %i, 1
  %is_last = icmp eq i64 %next, 64
  br i1 %is_last, label %exit, label %loop, !llvm.loop !0
exit:
  ret float %chosen
}

!0 = distinct !{!0, !1, !2}
!1 = !{!"llvm.loop.vectorize.width", i32 4}
!2 = !{!"llvm.loop.interleave.count", i32 1}
