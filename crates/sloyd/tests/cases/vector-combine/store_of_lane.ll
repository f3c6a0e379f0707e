; passes: vector-combine
; The other lanes are there already.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %p, i32 %x) {
  %v = load <4 x i32>, ptr %p
  %w = insertelement <4 x i32> %v, i32 %x, i64 3
  store <4 x i32> %w, ptr %p
  ret void
}
