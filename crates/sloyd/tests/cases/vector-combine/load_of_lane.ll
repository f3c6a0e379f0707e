; passes: vector-combine
; Only the lane that is wanted is loaded.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i32 @f(ptr %p, i64 noundef %i) {
  %v = load <4 x i32>, ptr %p
  %k = and i64 %i, 3
  %x = extractelement <4 x i32> %v, i64 %k
  ret i32 %x
}
