; passes: loop-simplify
; Two back edges are joined, and keep the hints that they agree on.

define void @f() {
entry:
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %a, label %b
a:
  br label %loop, !llvm.loop !0
b:
  br label %loop, !llvm.loop !0
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}

declare i1 @more()
