; passes: loop-idiom,indvars,loop-deletion
; The loop looks for a zero.
target datalayout = "e-n8:16:32:64"
target triple = "x86_64-unknown-linux-gnu"

define i64 @f(ptr %p) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr inbounds i8, ptr %p, i64 %i
  %c = load i8, ptr %a
  %next = add i64 %i, 1
  %done = icmp eq i8 %c, 0
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %i
}
