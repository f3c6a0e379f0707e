; passes: slp-vectorizer
; A vector that is built of like scalars.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define <2 x double> @f(ptr %b) {
  %b0.at = getelementptr inbounds double, ptr %b, i64 0
  %b0 = load double, ptr %b0.at
  %v0 = fdiv double 1.0, %b0
  %w0 = insertelement <2 x double> poison, double %v0, i64 0
  %b1.at = getelementptr inbounds double, ptr %b, i64 1
  %b1 = load double, ptr %b1.at
  %v1 = fdiv double 1.0, %b1
  %w1 = insertelement <2 x double> %w0, double %v1, i64 1
  ret <2 x double> %w1
}
