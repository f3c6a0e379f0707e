; ModuleID = '<stdin>'
source_filename = "<stdin>"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm "plain:"
module asm(target_features: "+avx", target_cpu: "haswell")
    "first:"
    "second:"

%pair = type { b8, b64 }

@small = global b8 -3
@wide = global b128 18446744073709551617
@list = global [2 x b16] [b16 0, b16 7]
@fields = global %pair { b8 1, b64 bitcast (ptr @small to b64) }
@lanes = global <2 x b32> <b32 1, b32 2>

; Function Attrs: flatten noipa nooutline denormal_fpenv(preservesign|ieee, float: dynamic)
define float @convert(ptr dead_on_return(8) %some, ptr dead_on_return %all, i32 %x) #0 prefalign(32) {
  %a = sitofp ninf nsz i32 %x to float
  %b = uitofp fast nneg i32 %x to float
  %c = atomicrmw fmaximumnum ptr %some, float %a monotonic, align 4
  %d = atomicrmw volatile elementwise add ptr %all, <2 x i32> splat (i32 1) monotonic, align 8
  ret float %b
}

; Function Attrs: denormal_fpenv(float: positivezero) memory(read, target_mem0: none, target_mem1: none)
define zeroext b8 @bytes(ptr %p, i1 %c) #1 {
  %word = load b64, ptr %p, align 8
  %address = bitcast b64 %word to ptr
  %byte = load b8, ptr %address, align 1
  %chosen = select i1 %c, b8 %byte, b8 5
  ret b8 %chosen
}

attributes #0 = { flatten noipa nooutline denormal_fpenv(preservesign|ieee, float: dynamic) }
attributes #1 = { denormal_fpenv(float: positivezero) memory(read, target_mem0: none, target_mem1: none) }

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}

!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(sourceLanguageName: DW_LNAME_HIP, file: !2, isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug, retainedTypes: !3, dialect: DW_LLVM_LANG_DIALECT_tile)
!2 = !DIFile(filename: "a.hip", directory: "/")
!3 = !{!4}
!4 = !DIBasicType(name: "small", scope: !2, file: !2, line: 3, size: 8, encoding: DW_ATE_signed)
