; passes: adce
; The variable is computed from the arguments.

define void @f(i32 %a, i32 %b) !dbg !3 {
  %sum = add i32 %a, %b
  #dbg_value(i32 %sum, !4, !DIExpression(), !6)
  %half = lshr i32 %sum, 1
  #dbg_value(i32 %half, !4, !DIExpression(), !6)
  %less = sub i32 %a, 4
  #dbg_value(i32 %less, !4, !DIExpression(), !6)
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
