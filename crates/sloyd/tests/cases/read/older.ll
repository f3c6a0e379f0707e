; IR as earlier versions of LLVM wrote it.
declare i32 @peek(i8* nocapture readonly, void (i32)** nocapture) argmemonly readonly
declare void @llvm.lifetime.start.p0i8(i64, i8* nocapture)
declare void @llvm.memcpy.p0i8.p1i8.i32(i8*, i8 addrspace(1)*, i32, i32, i1)
declare i16 @llvm.ctlz.i16(i16)
declare i8 @llvm.experimental.vector.reduce.add.v4i8(<4 x i8>)
declare <2 x i32> @llvm.masked.load.v2i32.p0v2i32(<2 x i32>*, i32, <2 x i1>, <2 x i32>)
declare void @llvm.dbg.declare(metadata, metadata, metadata)
declare void @llvm.dbg.value(metadata, metadata, metadata)

define i16 @old(i8 addrspace(1)* %from, <2 x i1> %mask) !dbg !4 {
  %slot = alloca i64
  %bytes = bitcast i64* %slot to i8*
  call void @llvm.lifetime.start.p0i8(i64 8, i8* %bytes)
  call void @llvm.dbg.declare(metadata i64* %slot, metadata !5, metadata !DIExpression()), !dbg !7
  call void @llvm.memcpy.p0i8.p1i8.i32(i8* %bytes, i8 addrspace(1)* %from, i32 8, i32 4, i1 false)
  %half = load i16, i16* %slot, !tbaa !8
  %zeros = call i16 @llvm.ctlz.i16(i16 %half)
  call void @llvm.dbg.value(metadata !DIArgList(i16 %zeros, i16 1), metadata !5, metadata !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value)), !dbg !7
  %sum = call i8 @llvm.experimental.vector.reduce.add.v4i8(<4 x i8> zeroinitializer)
  %some = call <2 x i32> @llvm.masked.load.v2i32.p0v2i32(<2 x i32>* %slot, i32 8, <2 x i1> %mask, <2 x i32> undef)
  %least = call i16 @llvm.umin(i16 %zeros, i16 3)
  %size = call i16 @llvm.abs.i16(i16 %least, i1 false)
  ret i16 %size
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: 1, retainedTypes: !{!10, !11})
!1 = !DIFile(directory: "", filename: "old.c")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 7, !"PIC Level", i32 2}
!4 = distinct !DISubprogram(name: "old", scope: !1, file: !1, line: 3, isLocal: true, isDefinition: true, flags: 259, unit: !0)
!5 = !DILocalVariable(name: "slot", scope: !4, type: !6)
!6 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!7 = !DILocation(line: 4, column: 0, scope: !4)
!8 = !{!"short", !9}
!9 = !{!"root"}
!10 = !DICompositeType(tag: DW_TAG_structure_type, name: "S", flags: DIFlagFwdDecl, identifier: "_S")
!11 = !DICompositeType(tag: DW_TAG_structure_type, name: "S", size: 8, identifier: "_S")
