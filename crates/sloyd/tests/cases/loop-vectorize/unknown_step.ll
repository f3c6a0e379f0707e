; passes: loop-vectorize,instcombine,simplifycfg
; The first element is the start, even if the step is poison.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %a, i32 %start, i32 %step) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %value = phi i32 [ %start, %entry ], [ %value.next, %loop ]
  %at = getelementptr i32, ptr %a, i64 %i
  store i32 %value, ptr %at
  %value.next = add i32 %value, %step
  %next = add i64 %i, 1
  %is_last = icmp eq i64 %next, 64
  br i1 %is_last, label %exit, label %loop, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1, !2}
!1 = !{!"llvm.loop.vectorize.width", i32 4}
!2 = !{!"llvm.loop.interleave.count", i32 1}
