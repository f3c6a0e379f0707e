; passes: slp-vectorizer
; Loads in another order take a shuffle.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b, float %s) {
  %b0.at = getelementptr inbounds float, ptr %b, i64 3
  %b0 = load float, ptr %b0.at
  %v0 = fmul float %b0, %s
  %to0 = getelementptr inbounds float, ptr %a, i64 0
  store float %v0, ptr %to0
  %b1.at = getelementptr inbounds float, ptr %b, i64 2
  %b1 = load float, ptr %b1.at
  %v1 = fmul float %b1, %s
  %to1 = getelementptr inbounds float, ptr %a, i64 1
  store float %v1, ptr %to1
  %b2.at = getelementptr inbounds float, ptr %b, i64 1
  %b2 = load float, ptr %b2.at
  %v2 = fmul float %b2, %s
  %to2 = getelementptr inbounds float, ptr %a, i64 2
  store float %v2, ptr %to2
  %b3.at = getelementptr inbounds float, ptr %b, i64 0
  %b3 = load float, ptr %b3.at
  %v3 = fmul float %b3, %s
  %to3 = getelementptr inbounds float, ptr %a, i64 3
  store float %v3, ptr %to3
  ret void
}
