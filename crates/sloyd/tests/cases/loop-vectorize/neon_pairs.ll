; passes: loop-vectorize,instcombine,simplifycfg
; Fields of records are loaded together and shuffled apart.
target datalayout = "e-m:e-i64:64-n32:64-S128"
target triple = "aarch64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = shl nuw nsw i64 %i, 1
  %k = or disjoint i64 %j, 1
  %x.at = getelementptr inbounds i16, ptr %b, i64 %j
  %x = load i16, ptr %x.at
  %y.at = getelementptr inbounds i16, ptr %b, i64 %k
  %y = load i16, ptr %y.at
  %v = sub i16 %x, %y
  %a.to = getelementptr inbounds i16, ptr %a, i64 %i
  store i16 %v, ptr %a.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 64
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
