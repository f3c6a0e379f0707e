; passes: licm
; The float may reuse the counter's memory in the last iteration, so the exit stores it again.
define void @f(ptr %p, ptr %q) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %v = load i32, ptr %p, !tbaa !3
  %w = add i32 %v, 1
  store i32 %w, ptr %p, !tbaa !3
  %cell = getelementptr float, ptr %q, i64 %i
  store float 0.0, ptr %cell, !tbaa !4
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, 100
  br i1 %again, label %loop, label %exit

exit:
  ret void
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
