; Every kind of initializer and of section. LLVM's object for it is the reference.
target triple = "x86_64-unknown-linux-gnu"

$shared = comdat any
$signature = comdat any
$kept_apart = comdat nodeduplicate

@bit = global i1 true
@odd = global i17 -3
@wide = global i200 -81985529216486895000000001
@odd_array = global [3 x i24] [i24 1, i24 -2, i24 65539]
@half = global half 0xH3C01
@brain = global bfloat 0xR3F81
@single = global float 1.5
@negative_zero = global double -0.0
@extended = global [2 x x86_fp80] [x86_fp80 0xK3FFF8000000000000001, x86_fp80 0xKC0008000000000000000]
@quad = global fp128 0xL00000000000000013FFF000000000000
@padded = global { i8, i32, i16, i64 } { i8 1, i32 2, i16 3, i64 4 }
@packed = global <{ i8, i32, i16 }> <{ i8 1, i32 2, i16 3 }>
@partly_undefined = global { i32, i32, [3 x i8] } { i32 undef, i32 7, [3 x i8] poison }
@mask = global <11 x i1> <i1 1, i1 0, i1 1, i1 1, i1 1, i1 0, i1 0, i1 0, i1 0, i1 1, i1 1>
@nibbles = global <3 x i4> <i4 1, i4 -2, i4 3>
@three_lanes = global <3 x float> <float 1.0, float 2.0, float 3.0>
@splat = global <4 x i16> splat (i16 258)
@punned = global i64 bitcast (<2 x i32> <i32 1, i32 2> to i64)
@size_of = global i64 ptrtoint (ptr getelementptr ({ i8, i64 }, ptr null, i32 1) to i64)
@number_as_pointer = global ptr inttoptr (i32 -1 to ptr)

@outside = external global [4 x { i32, i64 }]
@maybe = extern_weak global i32
declare void @function()

@pointer = global ptr @outside
@field = global ptr getelementptr ([4 x { i32, i64 }], ptr @outside, i64 0, i64 2, i32 1)
@before = global ptr getelementptr (i32, ptr @outside, i32 -3)
@as_number = global i64 add (i64 ptrtoint (ptr @maybe to i64), i64 5)
@pointer_lanes = global <2 x ptr> <ptr @function, ptr @outside>
@relocated = constant ptr @function
@unchecked = constant ptr no_cfi @function
@near = hidden constant i32 9
@relative = hidden constant [3 x i32] [
  i32 0,
  i32 trunc (i64 sub (i64 ptrtoint (ptr @near to i64), i64 ptrtoint (ptr @relative to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr @near to i64), i64 ptrtoint (ptr getelementptr inbounds (i8, ptr @relative, i64 8) to i64)) to i32)]
@far = constant i64 sub (i64 ptrtoint (ptr @outside to i64), i64 ptrtoint (ptr @far to i64))
@vtable = hidden constant [2 x i32] [
  i32 0, i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @function to i64), i64 ptrtoint (ptr @vtable to i64)) to i32)]

@zeros = global [100 x i32] zeroinitializer
@constant_zeros = constant [5 x i32] zeroinitializer
@undefined = internal global [3 x i64] undef
@tentative = common global [10 x i32] zeroinitializer, align 32
@aligned = global i8 1, align 4096
@local = thread_local global i32 5
@local_zeros = thread_local global [8 x i64] zeroinitializer
@weak = weak protected global i32 1
@shared = linkonce_odr global i32 2, comdat
@member = internal constant i32 3, comdat($signature)
@kept_apart = global i32 4, comdat
@"\01verbatim" = global i8 5
@"with,comma(é)" = global i8 6

@string = unnamed_addr constant [4 x i8] c"abc\00"
@wide_string = unnamed_addr constant [3 x i32] [i32 97, i32 256, i32 0]
@two_strings = unnamed_addr constant [6 x i8] c"a\00bcd\00"
@mergeable = unnamed_addr constant i64 77
@has_an_address = constant [4 x i8] c"abc\00"

@in_section = global i32 0, section "mine"
@constant_in_section = constant [2 x i8] c"a\00", section "theirs"
@in_bss = global i32 0, section ".bss.mine"
@in_note = constant i32 1, section ".note.mine"
@in_array = global ptr @function, section ".preinit_array"
@by_pragma = global i32 1 "data-section"="pragmatic"
@retained = internal global i32 1
@excluded = constant i32 1, section "offload", !exclude !{}
@follower = global i32 1, section "followers", !associated !{ptr @odd}
@llvm.used = appending global [1 x ptr] [ptr @retained], section "llvm.metadata"

@same = alias i17, ptr @odd
@inner = weak hidden alias i16, getelementptr (i8, ptr @padded, i64 8)
@chained = internal alias i17, ptr @same

@llvm.global_ctors = appending global [3 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @function, ptr null },
  { i32, ptr, ptr } { i32 200, ptr @function, ptr @shared },
  { i32, ptr, ptr } { i32 300, ptr @function, ptr @outside }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @function, ptr null }]

!llvm.dependent-libraries = !{!0}
!llvm.linker.options = !{!1}
!llvm.module.flags = !{!2, !3}
!0 = !{!"m"}
!1 = !{!"name", !"value"}
!2 = !{i32 8, !"cf-protection-branch", i32 1}
!3 = !{i32 8, !"cf-protection-return", i32 1}
