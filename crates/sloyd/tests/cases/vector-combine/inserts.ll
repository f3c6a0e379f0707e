; passes: vector-combine
; Only one lane is not constant.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define <4 x i32> @f(i32 %x, i32 %y) {
  %a = insertelement <4 x i32> splat (i32 2), i32 %x, i64 1
  %b = insertelement <4 x i32> splat (i32 3), i32 %y, i64 1
  %r = mul <4 x i32> %a, %b
  ret <4 x i32> %r
}
