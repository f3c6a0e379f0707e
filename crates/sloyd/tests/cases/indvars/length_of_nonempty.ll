; passes: indvars
; Ends that differ have a length that is not zero.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %begin, ptr %end) {
entry:
  %b = ptrtoint ptr %begin to i64
  %e = ptrtoint ptr %end to i64
  %bytes = sub i64 %e, %b
  %n = ashr exact i64 %bytes, 3
  %empty = icmp eq ptr %end, %begin
  br i1 %empty, label %exit, label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %past = icmp eq i64 %i, %n
  br i1 %past, label %fail, label %latch

latch:
  store volatile i64 %i, ptr %begin
  %next = add nuw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

fail:
  call void @anything()
  ret void

exit:
  ret void
}

declare void @anything()
