; passes: loop-rotate
; The test is copied to the entry, and moves to the bottom with the hints.

define i32 @f(i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %go = icmp slt i32 %i, %n
  br i1 %go, label %body, label %exit
body:
  call void @use(i32 %i)
  %next = add nsw i32 %i, 1
  br label %head, !llvm.loop !0
exit:
  ret i32 %i
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}

declare void @use(i32)
