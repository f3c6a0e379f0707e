; passes: loop-vectorize,instcombine,simplifycfg
; Copied bytes are frozen, so that one that is poison spoils no other.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = sub nsw i64 63, %i
  %b.at = getelementptr inbounds i32, ptr %b, i64 %j
  %a.at = getelementptr inbounds i32, ptr %a, i64 %i
  call void @llvm.memcpy.p0.p0.i64(ptr %a.at, ptr %b.at, i64 4, i1 false)
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 64
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
