; passes: loop-vectorize,instcombine,simplifycfg
; Of equal maxima the first wins, as in the scalar loop.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i64 @f(ptr %a) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %m = phi double [ 0.0, %entry ], [ %m2, %loop ]
  %s = phi i64 [ -1, %entry ], [ %t, %loop ]
  %a.i.at = getelementptr inbounds double, ptr %a, i64 %i
  %a.i = load double, ptr %a.i.at
  %c = fcmp ogt double %a.i, %m
  %m2 = select i1 %c, double %a.i, double %m
  %t = select i1 %c, i64 %i, i64 %s
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 1024
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %t
}
