; What the format encodes in a way of its own, and front ends seldom write.
target triple = "arm64-apple-macosx14.0.0"

@signed = global ptr ptrauth (ptr @ranges, i32 1, i64 2, ptr @signed)
@labels = global [2 x ptr] [ptr blockaddress(@jumps, %far), ptr null]
@extremes = global { i64, i128, [2 x i16], [2 x i7], <2 x half>, <2 x i128> }
  { i64 -9223372036854775808, i128 -170141183460469231731687303715884105728, [2 x i16] [i16 -1, i16 2],
    [2 x i7] [i7 1, i7 2], <2 x half> <half 1.0, half -0.0>, <2 x i128> splat (i128 -2) }
@huge = external global target("spirv.Image", void, i8, 1, 2), align 4294967296

declare void @anything(...)
declare i32 @llvm.read_register.i32(metadata)

define range(i128 1, -5) i128 @ranges(ptr initializes((-4, 4), (8, 12)) %p) memory(argmem: write, errnomem: read) {
  %slot = alloca swifterror ptr, align 4294967296
  call void (...) @anything(ptr blockaddress(@jumps, %far), <vscale x 2 x ptr> splat (ptr @signed),
                            <vscale x 2 x i32> splat (i32 7)) [ "tag"(i32 1, metadata !"text") ]
  %register = call i32 @llvm.read_register.i32(metadata !{!"sp"})
  %wide = fpext nnan float 1.0 to double
  ret i128 1
}

define i32 @jumps(i32 %n) !dbg !3 {
entry:
  %slot = alloca i32, !DIAssignID !7
    #dbg_assign(i32 poison, !4, !DIExpression(), !7, ptr %slot, !DIExpression(), !6)
  br label %far, !dbg !6
near:
    #dbg_label(!5, !6)
    #dbg_value(!DIArgList(i32 %later, i32 5), !4, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !6)
    #dbg_value(!{}, !4, !DIExpression(), !6)
  %"é" = add nsw i32 %later, 1, !dbg !DILocation(line: 2, scope: !3, atomGroup: 9, atomRank: 1)
  ret i32 %"é"
far:
  %later = mul i32 %n, %n, !dbg !6
    #dbg_value(i32 %later, !4, !DIExpression(), !6)
  br label %near
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "rare.c", directory: "")
!3 = distinct !DISubprogram(name: "jumps", file: !2, type: !DISubroutineType(types: !{}), unit: !1, keyInstructions: true)
!4 = !DILocalVariable(name: "v", scope: !3)
!5 = !DILabel(scope: !3, name: "near", file: !2, line: 2)
!6 = !DILocation(line: 1, column: 7, scope: !3)
!7 = distinct !DIAssignID()
