; passes: loop-unroll
; Each copy keeps its test.
define void @f() {
entry:
  br label %loop

loop:
  %go = call i1 @more()
  br i1 %go, label %loop, label %exit, !llvm.loop !8

exit:
  ret void
}

!8 = distinct !{!8, !9}
!9 = !{!"llvm.loop.unroll.count", i32 2}

declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
