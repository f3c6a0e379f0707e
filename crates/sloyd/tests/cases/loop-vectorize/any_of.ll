; passes: loop-vectorize,instcombine,simplifycfg
; A flag that is only ever set to one value.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i32 @f(ptr %a) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %s = phi i32 [ 0, %entry ], [ %t, %loop ]
  %a.i.at = getelementptr inbounds i32, ptr %a, i64 %i
  %a.i = load i32, ptr %a.i.at
  %c = icmp slt i32 %a.i, 0
  %t = select i1 %c, i32 1, i32 %s
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 64
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %t
}
