; passes: slp-vectorizer
; Two sums that a loop carries share a register.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define double @f(ptr %a, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x = phi double [ 0.0, %entry ], [ %x2, %loop ]
  %y = phi double [ 0.0, %entry ], [ %y2, %loop ]
  %j = shl i64 %i, 1
  %p.at = getelementptr inbounds double, ptr %a, i64 %j
  %p = load double, ptr %p.at
  %q.at = getelementptr i8, ptr %p.at, i64 8
  %q = load double, ptr %q.at
  %x2 = fadd double %x, %p
  %y2 = fadd double %y, %q
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  %r = fdiv double %x2, %y2
  ret double %r
}
