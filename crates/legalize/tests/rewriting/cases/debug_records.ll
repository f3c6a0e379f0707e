; A variable follows its value into one register, and is lost with one that is cut up.
define i32 @f(i24 %x, i200 %wide, ptr %p) !dbg !3 {
    #dbg_value(i24 %x, !5, !DIExpression(), !7)
    #dbg_value(i200 %wide, !5, !DIExpression(), !7)
  %y = add i24 %x, 1, !dbg !7
    #dbg_value(i24 %y, !5, !DIExpression(), !7)
  %z = sext i24 %y to i32, !dbg !8
  %old = atomicrmw max ptr %p, i32 %z monotonic, !dbg !8
    #dbg_value(i32 %old, !5, !DIExpression(), !8)
  %unused = call i32 @llvm.smin(i32 %old, i32 %z), !dbg !8
    #dbg_value(i32 %unused, !5, !DIExpression(), !8)
  ret i32 %old, !dbg !8
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "v", scope: !3, file: !1, type: !6)
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DILocation(line: 1, scope: !3)
!8 = !DILocation(line: 2, scope: !3)
