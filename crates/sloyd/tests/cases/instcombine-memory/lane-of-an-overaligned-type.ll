; passes: instcombine
; Lanes lie side by side, however their type alone is aligned: the third is at byte 4.
target datalayout = "i16:32"

define ptr @f(ptr %p) {
  %lane = getelementptr <4 x i16>, ptr %p, i64 0, i64 2
  ret ptr %lane
}
