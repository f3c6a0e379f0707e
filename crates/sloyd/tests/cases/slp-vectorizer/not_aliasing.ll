; passes: slp-vectorizer
; The first store may change what the second load reads.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %a, ptr %b, double %s) {
  %b0.at = getelementptr inbounds double, ptr %b, i64 0
  %b0 = load double, ptr %b0.at
  %v0 = fmul double %b0, %s
  %to0 = getelementptr inbounds double, ptr %a, i64 0
  store double %v0, ptr %to0
  %b1.at = getelementptr inbounds double, ptr %b, i64 1
  %b1 = load double, ptr %b1.at
  %v1 = fmul double %s, %b1
  %to1 = getelementptr inbounds double, ptr %a, i64 1
  store double %v1, ptr %to1
  ret void
}
