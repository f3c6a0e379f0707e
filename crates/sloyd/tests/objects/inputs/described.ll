; The nodes that only rustc and flang make, on variables that a debugger can read without running anything.
target triple = "x86_64-unknown-linux-gnu"

@some = global { i32, i32 } { i32 1, i32 77 }, !dbg !10
@none = global { i32, i32 } { i32 0, i32 5 }, !dbg !12
@low = global i32 6, !dbg !14
@items = global [3 x i32] [i32 10, i32 20, i32 30]
@descriptor = global { ptr, i64, i64 } { ptr @items, i64 -1, i64 3 }, !dbg !50
@word = global [5 x i8] c"hello", !dbg !52
@block = global [2 x i32] [i32 8, i32 9], !dbg !54

define i32 @main() {
  ret i32 0
}

!llvm.dbg.cu = !{!1, !2}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !3, emissionKind: FullDebug, globals: !{!10, !12, !14, !16})
!2 = distinct !DICompileUnit(language: DW_LANG_Fortran95, file: !4, emissionKind: FullDebug, globals: !{!50, !52, !54})
!3 = !DIFile(filename: "choice.rs", directory: "/")
!4 = !DIFile(filename: "arrays.f90", directory: "/")

!10 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression())
!11 = distinct !DIGlobalVariable(name: "SOME", scope: !20, file: !3, line: 1, type: !22)
!12 = !DIGlobalVariableExpression(var: !13, expr: !DIExpression())
!13 = distinct !DIGlobalVariable(name: "NONE", scope: !20, file: !3, line: 2, type: !22)
; Half of this one is in memory, and half is a constant.
!14 = !DIGlobalVariableExpression(var: !15, expr: !DIExpression(DW_OP_LLVM_fragment, 0, 32))
!15 = distinct !DIGlobalVariable(name: "SPLIT", scope: !20, file: !3, line: 3, type: !30)
!16 = !DIGlobalVariableExpression(var: !15, expr: !DIExpression(DW_OP_constu, 7, DW_OP_stack_value, DW_OP_LLVM_fragment, 32, 32))
!20 = !DINamespace(name: "choice", scope: null)
!21 = !DIBasicType(name: "u32", size: 32, encoding: DW_ATE_unsigned)
!22 = !DICompositeType(tag: DW_TAG_structure_type, name: "Maybe", scope: !20, size: 64, elements: !{!23})
!23 = !DICompositeType(tag: DW_TAG_variant_part, scope: !22, size: 64, elements: !{!25, !26}, discriminator: !24)
!24 = !DIDerivedType(tag: DW_TAG_member, scope: !22, baseType: !21, size: 32, flags: DIFlagArtificial)
!25 = !DIDerivedType(tag: DW_TAG_member, name: "Nothing", scope: !23, baseType: !27, size: 64, extraData: i32 0)
!26 = !DIDerivedType(tag: DW_TAG_member, name: "Just", scope: !23, baseType: !28, size: 64, extraData: i32 1)
!27 = !DICompositeType(tag: DW_TAG_structure_type, name: "Nothing", scope: !22, size: 64, elements: !{})
!28 = !DICompositeType(tag: DW_TAG_structure_type, name: "Just", scope: !22, size: 64, elements: !{!29})
!29 = !DIDerivedType(tag: DW_TAG_member, name: "__0", scope: !28, baseType: !21, size: 32, offset: 32)
!30 = !DICompositeType(tag: DW_TAG_array_type, baseType: !21, size: 64, elements: !{!DISubrange(count: 2)})

!50 = !DIGlobalVariableExpression(var: !51, expr: !DIExpression())
!51 = distinct !DIGlobalVariable(name: "numbers", scope: !60, file: !4, line: 2, type: !62)
!52 = !DIGlobalVariableExpression(var: !53, expr: !DIExpression())
!53 = distinct !DIGlobalVariable(name: "greeting", scope: !60, file: !4, line: 3, type: !DIStringType(name: "text", size: 40))
!54 = !DIGlobalVariableExpression(var: !55, expr: !DIExpression(DW_OP_plus_uconst, 4))
!55 = distinct !DIGlobalVariable(name: "second", scope: !60, file: !4, line: 4, type: !61)
!60 = !DIModule(scope: !2, name: "store", file: !4, line: 1)
!61 = !DIBasicType(name: "integer", size: 32, encoding: DW_ATE_signed)
!62 = !DICompositeType(tag: DW_TAG_array_type, baseType: !61, elements: !{!63},
  dataLocation: !DIExpression(DW_OP_push_object_address, DW_OP_deref),
  allocated: !DIExpression(DW_OP_push_object_address, DW_OP_deref, DW_OP_lit0, DW_OP_ne))
!63 = !DISubrange(lowerBound: !DIExpression(DW_OP_push_object_address, DW_OP_plus_uconst, 8, DW_OP_deref),
  count: !DIExpression(DW_OP_push_object_address, DW_OP_plus_uconst, 16, DW_OP_deref))
