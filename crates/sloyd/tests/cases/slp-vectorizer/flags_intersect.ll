; passes: slp-vectorizer
; Only what all lanes promise is kept.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b) {
  %b0.at = getelementptr inbounds i32, ptr %b, i64 0
  %b0 = load i32, ptr %b0.at
  %v0 = add nuw nsw i32 %b0, 0
  %to0 = getelementptr inbounds i32, ptr %a, i64 0
  store i32 %v0, ptr %to0
  %b1.at = getelementptr inbounds i32, ptr %b, i64 1
  %b1 = load i32, ptr %b1.at
  %v1 = add nsw i32 %b1, 1
  %to1 = getelementptr inbounds i32, ptr %a, i64 1
  store i32 %v1, ptr %to1
  %b2.at = getelementptr inbounds i32, ptr %b, i64 2
  %b2 = load i32, ptr %b2.at
  %v2 = add nsw i32 %b2, 2
  %to2 = getelementptr inbounds i32, ptr %a, i64 2
  store i32 %v2, ptr %to2
  %b3.at = getelementptr inbounds i32, ptr %b, i64 3
  %b3 = load i32, ptr %b3.at
  %v3 = add nsw i32 %b3, 3
  %to3 = getelementptr inbounds i32, ptr %a, i64 3
  store i32 %v3, ptr %to3
  ret void
}
