; passes: loop-unroll
; The call may not return, so the count is frozen. The hint gives way to a disabling one.
define void @f(ptr %p, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %t = trunc i64 %i to i32
  call void @use(i32 %t)
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit, !llvm.loop !8

exit:
  ret void
}

!8 = distinct !{!8, !9}
!9 = !{!"llvm.loop.unroll.count", i32 3}

declare void @use(i32)
