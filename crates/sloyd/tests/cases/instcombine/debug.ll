; passes: instcombine
; A variable outlives the instructions that computed it.
define i32 @salvaged(i32 %x) !dbg !3 {
  %less = add i32 %x, -5
  %wide = sext i32 %less to i64
    #dbg_value(i64 %wide, !5, !DIExpression(), !7)
  ret i32 %x
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "salvaged", file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "wide", scope: !3, type: !6)
!6 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!7 = !DILocation(line: 1, scope: !3)
