target triple = "x86_64-unknown-linux-gnu"
module asm "nop\0A.text"
module asm ""

%node = type { ptr, %pair, [0 x i17] }
%pair = type <{ half, x86_fp80 }>
%"odd name" = type opaque
%7 = type { <vscale x 2 x i8>, <vscale x 2 x i8> }
%unused = type {}
$group = comdat largest
$own = comdat any

@own = weak_odr hidden thread_local(initialexec) unnamed_addr global %node zeroinitializer, section "s", comdat, align 64
@3 = private constant [5 x i8] c"a\\\22
\00", partition "p"
@"1st" = external dso_local addrspace(3) externally_initialized global %"odd name", !late !0, !type !0
@bytes = internal global [2 x i8] [i8 -1, i8 200], comdat($group), no_sanitize_address, code_model "large" #0
@floats = global { float, double, double, float, fp128, ppc_fp128, bfloat, x86_fp80 }
  { float 0.5, double 1.0e-6, double 0.1, float 0x7FF4000000000000, fp128 0xL00000000000000013FFF000000000000,
    ppc_fp128 0xM3FF00000000000000000000000000000, bfloat -2.0, x86_fp80 0xK4000C000000000000000 }
@wide = global [3 x i130] [i130 -1, i130 u0x100000000000000000, i130 s0x80]
@lanes = global { <3 x i8>, <2 x ptr>, <2 x i1> } { <3 x i8> <i8 4, i8 4, i8 4>, <2 x ptr> splat (ptr @3), <2 x i1> <i1 true, i1 undef> }
@folded = global [3 x ptr] [ptr getelementptr (i8, ptr @3, i64 0), ptr inttoptr (i64 0 to ptr), ptr bitcast (i8* @3 to i32*)]
@kept = global i32 trunc (i64 sub nsw (i64 ptrtoint (ptr getelementptr inbounds nuw inrange(-8, 8) (%node, ptr @own, i64 1, i32 1) to i64), i64 ptrtoint (ptr @wide to i64)) to i32)
@special = global [4 x ptr] [ptr no_cfi @pick, ptr dso_local_equivalent @pick, ptr blockaddress(@pick, %1), ptr ptrauth (ptr @3, i32 2, i64 9)]
@other = protected alias i8, getelementptr (i8, ptr @bytes, i32 1)
@chosen = ifunc void (), ptr @pick

define internal fastcc noundef nonnull align 8 ptr @pick() unnamed_addr #1 section "t" align 16 gc "shadow-stack" prefix i8 1 prologue i16 2 {
  br label %1
1:
  ret ptr @3
}

declare !early !0 extern_weak cc 99 range(i8 -3, 7) i8 @many(ptr byval(%pair) captures(address, ret: provenance), %7, target("t", i8, 3), float nofpclass(nan pinf), ptr initializes((0, 4), (8, 9)), ...) memory(read, argmem: readwrite)
declare ptr  /* spaced out */ addrspace(2) @make(i32, i32) allockind("zeroed,alloc") allocsize(1, 0) vscale_range(2) uwtable(sync) alignstack(8) "key"

attributes #0 = { "data-section"="d" }
attributes #1 = { nounwind "b"="\01" "a"="" cold }

!0 = !{i32 1, !"text", null, !1, !2, !{}}
!1 = !{!1}
!2 = !{}
