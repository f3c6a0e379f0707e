; passes: vector-combine
; One product serves for two.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define <4 x i32> @f(<4 x i32> %a, <4 x i32> %b) {
  %x = mul <4 x i32> %a, splat (i32 7)
  %y = mul <4 x i32> %b, splat (i32 9)
  %r = shufflevector <4 x i32> %x, <4 x i32> %y, <4 x i32> <i32 0, i32 5, i32 2, i32 7>
  ret <4 x i32> %r
}
