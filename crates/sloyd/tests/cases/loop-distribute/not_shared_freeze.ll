; passes: loop-distribute
; Both stores must see one choice.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b, i32 %x, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %same = freeze i32 %x
  %a.i.at = getelementptr inbounds i32, ptr %a, i64 %i
  %a.i = load i32, ptr %a.i.at
  %v = mul i32 %a.i, %same
  %j = add nuw nsw i64 %i, 1
  %a.to = getelementptr inbounds i32, ptr %a, i64 %j
  store i32 %v, ptr %a.to
  %b.to = getelementptr inbounds i32, ptr %b, i64 %i
  store i32 %same, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !llvm.loop !0

exit:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.distribute.enable", i1 true}}
