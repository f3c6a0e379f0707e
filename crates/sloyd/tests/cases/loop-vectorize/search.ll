; passes: loop-vectorize,instcombine,simplifycfg
; An array of known size may be read past the exit. The scalar loop finds the lane.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
@t = global [256 x i32] zeroinitializer

define i64 @f(i32 %key) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %t.i.at = getelementptr inbounds i32, ptr @t, i64 %i
  %t.i = load i32, ptr %t.i.at
  %c = icmp eq i32 %t.i, %key
  br i1 %c, label %found, label %latch

latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 256
  br i1 %done, label %exit, label %loop

exit:
  ret i64 -1

found:
  ret i64 %i
}
