; passes: slp-vectorizer
; The store would keep a scalar freeze, which could choose another value than the vector's.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define <2 x i64> @f(<2 x i64> %v, ptr %p) {
  %a = extractelement <2 x i64> %v, i32 0
  %a.frozen = freeze i64 %a
  store i64 %a.frozen, ptr %p
  %b = extractelement <2 x i64> %v, i32 1
  %b.frozen = freeze i64 %b
  %x = add i64 %a.frozen, 3
  %y = add i64 %b.frozen, 3
  %low = insertelement <2 x i64> poison, i64 %x, i32 0
  %both = insertelement <2 x i64> %low, i64 %y, i32 1
  ret <2 x i64> %both
}
