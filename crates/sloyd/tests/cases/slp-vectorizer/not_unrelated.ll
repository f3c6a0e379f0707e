; passes: slp-vectorizer
; Packing costs more than the second store.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %a, i64 %x0, i64 %x1) {
  %to0 = getelementptr inbounds i64, ptr %a, i64 0
  store i64 %x0, ptr %to0
  %to1 = getelementptr inbounds i64, ptr %a, i64 1
  store i64 %x1, ptr %to1
  ret void
}
