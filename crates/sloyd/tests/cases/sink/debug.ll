; passes: sink
; passes(combined): instcombine
; The variable is 7 by the time that the sum is computed, so nothing is said of it there.
define i32 @superseded_record(i32 %a, i1 %c) !dbg !3 {
entry:
  %sum = add i32 %a, 1
    #dbg_value(i32 %sum, !4, !DIExpression(), !5)
    #dbg_value(i32 7, !4, !DIExpression(), !5)
  br i1 %c, label %use, label %skip
use:
  ret i32 %sum
skip:
  ret i32 0
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocalVariable(name: "v", scope: !3)
!5 = !DILocation(line: 1, scope: !3)
