; passes: deadargelim
; A debugger must no longer call it as the source says.
define internal void @f(i32 %idle) !dbg !3 {
  #dbg_value(i32 %idle, !5, !DIExpression(), !6)
  ret void
}

define void @caller() {
  call void @f(i32 1)
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{null})
!5 = !DILocalVariable(name: "idle", arg: 1, scope: !3)
!6 = !DILocation(line: 1, scope: !3)
