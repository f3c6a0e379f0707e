; passes: vector-combine
; Both fields of each record get the same operation.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define <4 x i32> @f(<4 x i32> %a, <4 x i32> %b) {
  %a0 = shufflevector <4 x i32> %a, <4 x i32> poison, <2 x i32> <i32 0, i32 2>
  %a1 = shufflevector <4 x i32> %a, <4 x i32> poison, <2 x i32> <i32 1, i32 3>
  %b0 = shufflevector <4 x i32> %b, <4 x i32> poison, <2 x i32> <i32 0, i32 2>
  %b1 = shufflevector <4 x i32> %b, <4 x i32> poison, <2 x i32> <i32 1, i32 3>
  %x = add nsw <2 x i32> %a0, %b0
  %y = add <2 x i32> %a1, %b1
  %r = shufflevector <2 x i32> %x, <2 x i32> %y, <4 x i32> <i32 0, i32 2, i32 1, i32 3>
  ret <4 x i32> %r
}
