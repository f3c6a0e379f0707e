; passes: dse
; A read of a float does not see an int.
define float @f(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !3
  %v = load float, ptr %q, !tbaa !4
  store i32 2, ptr %p, !tbaa !3
  ret float %v
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
