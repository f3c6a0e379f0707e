; passes: loop-deletion
; After the loop the variable is not 0, but unknown.

define void @f(i32 %n) !dbg !3 {
entry:
  #dbg_value(i32 0, !4, !DIExpression(), !6)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  #dbg_value(i32 %i, !4, !DIExpression(), !6)
  %next = add nsw i32 %i, 1
  %go = icmp slt i32 %next, %n
  br i1 %go, label %loop, label %exit
exit:
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocalVariable(name: "v", scope: !3, type: !5)
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DILocation(line: 1, scope: !3)
