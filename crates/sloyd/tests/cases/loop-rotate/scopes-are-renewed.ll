; passes: loop-rotate
; The two copies of the header and the body have three scopes between them; the exit has none.

define i32 @f(i32 %n, ptr %p, ptr %q) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  store i32 %i, ptr %p, !alias.scope !0
  %go = icmp slt i32 %i, %n
  br i1 %go, label %body, label %exit
body:
  store i32 0, ptr %q, !noalias !0
  %next = add nsw i32 %i, 1
  br label %head
exit:
  store i32 1, ptr %q, !noalias !0
  ret i32 %i
}

declare void @llvm.experimental.noalias.scope.decl(metadata)

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
