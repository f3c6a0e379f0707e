; passes: loop-simplify
; Only one of the back edges promises progress.

define void @f() {
entry:
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %a, label %b
a:
  br label %loop, !llvm.loop !0
b:
  br label %loop
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}

declare i1 @more()
