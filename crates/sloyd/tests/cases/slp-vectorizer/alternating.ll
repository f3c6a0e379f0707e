; passes: slp-vectorizer
; Sums and differences are blended.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b) {
  %a0.at = getelementptr inbounds float, ptr %a, i64 0
  %a0 = load float, ptr %a0.at
  %b0.at = getelementptr inbounds float, ptr %b, i64 0
  %b0 = load float, ptr %b0.at
  %v0 = fadd float %a0, %b0
  %to0 = getelementptr inbounds float, ptr %a, i64 0
  store float %v0, ptr %to0
  %a1.at = getelementptr inbounds float, ptr %a, i64 1
  %a1 = load float, ptr %a1.at
  %b1.at = getelementptr inbounds float, ptr %b, i64 1
  %b1 = load float, ptr %b1.at
  %v1 = fsub float %a1, %b1
  %to1 = getelementptr inbounds float, ptr %a, i64 1
  store float %v1, ptr %to1
  %a2.at = getelementptr inbounds float, ptr %a, i64 2
  %a2 = load float, ptr %a2.at
  %b2.at = getelementptr inbounds float, ptr %b, i64 2
  %b2 = load float, ptr %b2.at
  %v2 = fadd float %a2, %b2
  %to2 = getelementptr inbounds float, ptr %a, i64 2
  store float %v2, ptr %to2
  %a3.at = getelementptr inbounds float, ptr %a, i64 3
  %a3 = load float, ptr %a3.at
  %b3.at = getelementptr inbounds float, ptr %b, i64 3
  %b3 = load float, ptr %b3.at
  %v3 = fsub float %a3, %b3
  %to3 = getelementptr inbounds float, ptr %a, i64 3
  store float %v3, ptr %to3
  ret void
}
