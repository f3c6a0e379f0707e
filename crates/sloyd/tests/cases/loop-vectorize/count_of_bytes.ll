; passes: loop-vectorize,instcombine,simplifycfg
; Matches are counted as the bits of a mask.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i64 @f(ptr %a) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %s = phi i64 [ 0, %entry ], [ %t, %loop ]
  %a.i.at = getelementptr inbounds i8, ptr %a, i64 %i
  %a.i = load i8, ptr %a.i.at
  %c = icmp eq i8 %a.i, 10
  %one = zext i1 %c to i64
  %t = add i64 %s, %one
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 1024
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %t
}
