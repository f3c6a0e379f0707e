; passes: dse
; The store gives the memory a new type.
define void @f(ptr %p) {
  %v = load i32, ptr %p, !tbaa !3
  store i32 %v, ptr %p, !tbaa !4
  ret void
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
