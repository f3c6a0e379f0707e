; passes: slp-vectorizer
; Loads that feed a phi do not move past the stores that the phi feeds.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %a, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x = phi double [ 1.0, %entry ], [ %x2, %loop ]
  %y = phi double [ 2.0, %entry ], [ %y2, %loop ]
  %second = getelementptr i8, ptr %a, i64 8
  %x2 = load double, ptr %a
  %p = fdiv double %x, 3.0
  %q = fdiv double %y, 3.0
  store double %p, ptr %a
  store double %q, ptr %second
  %y2 = load double, ptr %second
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
