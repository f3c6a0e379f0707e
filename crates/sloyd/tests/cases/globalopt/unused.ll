; passes: globalopt,ipsccp,function-attrs,globaldce
@limit = internal global i8 5
@never_read = internal global i8 0
@only_described = internal global i8 0

define internal i8 @twice(i8 %x) {
  %r = add i8 %x, %x
  ret i8 %r
}

define i8 @entry() !dbg !2 {
    #dbg_value(ptr @only_described, !DILocalVariable(name: "p", scope: !2), !DIExpression(), !DILocation(scope: !2))
  store i8 1, ptr @never_read
  %limit = load i8, ptr @limit
  %r = call i8 @twice(i8 %limit), !dbg !DILocation(scope: !2)
  ret i8 %r
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !DIFile(filename: "a.c", directory: ""))
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = distinct !DISubprogram(name: "entry", type: !DISubroutineType(types: null), spFlags: DISPFlagDefinition, unit: !0)
