; passes: loop-vectorize,instcombine,simplifycfg
; A saturating sum of bytes is computed in 16 bits.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.i.at = getelementptr inbounds i8, ptr %a, i64 %i
  %a.i = load i8, ptr %a.i.at
  %b.i.at = getelementptr inbounds i8, ptr %b, i64 %i
  %b.i = load i8, ptr %b.i.at
  %x = zext i8 %a.i to i32
  %y = zext i8 %b.i to i32
  %p = mul nuw nsw i32 %x, 3
  %s = add nuw nsw i32 %p, %y
  %m = call i32 @llvm.umin.i32(i32 %s, i32 255)
  %v = trunc i32 %m to i8
  %a.to = getelementptr inbounds i8, ptr %a, i64 %i
  store i8 %v, ptr %a.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 64
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
