; passes: loop-unroll
; The loops that are left get the hints that the follow-up names.
define void @f(ptr %p, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 7, ptr %a
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit, !llvm.loop !8

exit:
  ret void
}

!8 = distinct !{!8, !9, !10}
!9 = !{!"llvm.loop.unroll.count", i32 2}
!10 = !{!"llvm.loop.unroll.followup_all", !11}
!11 = !{!"llvm.loop.vectorize.enable", i1 true}
