; passes: vector-combine
; One extraction serves for two.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i32 @f(<4 x i32> %a, <4 x i32> %b) {
  %x = extractelement <4 x i32> %a, i64 2
  %y = extractelement <4 x i32> %b, i64 2
  %r = add i32 %x, %y
  ret i32 %r
}
