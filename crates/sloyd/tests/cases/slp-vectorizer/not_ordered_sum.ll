; passes: slp-vectorizer
; Floats keep their order.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define float @f(ptr %a, ptr %b, float %start) {
  %a0.at = getelementptr inbounds float, ptr %a, i64 0
  %a0 = load float, ptr %a0.at
  %b0.at = getelementptr inbounds float, ptr %b, i64 0
  %b0 = load float, ptr %b0.at
  %p0 = fmul float %a0, %b0
  %s0 = fadd float %start, %p0
  %a1.at = getelementptr inbounds float, ptr %a, i64 1
  %a1 = load float, ptr %a1.at
  %b1.at = getelementptr inbounds float, ptr %b, i64 1
  %b1 = load float, ptr %b1.at
  %p1 = fmul float %a1, %b1
  %s1 = fadd float %s0, %p1
  %a2.at = getelementptr inbounds float, ptr %a, i64 2
  %a2 = load float, ptr %a2.at
  %b2.at = getelementptr inbounds float, ptr %b, i64 2
  %b2 = load float, ptr %b2.at
  %p2 = fmul float %a2, %b2
  %s2 = fadd float %s1, %p2
  %a3.at = getelementptr inbounds float, ptr %a, i64 3
  %a3 = load float, ptr %a3.at
  %b3.at = getelementptr inbounds float, ptr %b, i64 3
  %b3 = load float, ptr %b3.at
  %p3 = fmul float %a3, %b3
  %s3 = fadd float %s2, %p3
  %a4.at = getelementptr inbounds float, ptr %a, i64 4
  %a4 = load float, ptr %a4.at
  %b4.at = getelementptr inbounds float, ptr %b, i64 4
  %b4 = load float, ptr %b4.at
  %p4 = fmul float %a4, %b4
  %s4 = fadd float %s3, %p4
  %a5.at = getelementptr inbounds float, ptr %a, i64 5
  %a5 = load float, ptr %a5.at
  %b5.at = getelementptr inbounds float, ptr %b, i64 5
  %b5 = load float, ptr %b5.at
  %p5 = fmul float %a5, %b5
  %s5 = fadd float %s4, %p5
  %a6.at = getelementptr inbounds float, ptr %a, i64 6
  %a6 = load float, ptr %a6.at
  %b6.at = getelementptr inbounds float, ptr %b, i64 6
  %b6 = load float, ptr %b6.at
  %p6 = fmul float %a6, %b6
  %s6 = fadd float %s5, %p6
  %a7.at = getelementptr inbounds float, ptr %a, i64 7
  %a7 = load float, ptr %a7.at
  %b7.at = getelementptr inbounds float, ptr %b, i64 7
  %b7 = load float, ptr %b7.at
  %p7 = fmul float %a7, %b7
  %s7 = fadd float %s6, %p7
  ret float %s7
}
