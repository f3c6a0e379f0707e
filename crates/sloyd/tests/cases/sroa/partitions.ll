; passes: sroa
declare void @show(ptr readonly captures(none))

define i32 @fields(i32 %a, i1 %c) {
  %pair = alloca { i32, i32 }
  call void @llvm.memset.p0.i64(ptr %pair, i8 1, i64 8, i1 false)
  store i32 %a, ptr %pair
  %second = getelementptr i8, ptr %pair, i64 4
  %chosen = select i1 %c, ptr %pair, ptr %second
  %v = load i32, ptr %chosen
  ret i32 %v
}

; As one integer, a poison byte of %from would spoil the others.
define void @copied_through(ptr %from, ptr %to) {
  %buffer = alloca i32
  call void @llvm.memcpy.p0.p0.i64(ptr %buffer, ptr %from, i64 4, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %buffer, i64 4, i1 false)
  ret void
}

define i16 @lent(i16 %a) {
  %slot = alloca i16
  store i16 %a, ptr %slot
  call void @show(ptr %slot)
  %v = load i16, ptr %slot
  ret i16 %v
}

define i32 @copied_within(i32 %a) {
  %both = alloca [2 x i32]
  store i32 %a, ptr %both
  %second = getelementptr i8, ptr %both, i64 4
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %both, i64 4, i1 false)
  %v = load i32, ptr %second
  ret i32 %v
}

define i8 @beside_a_volatile_copy(i8 %a, ptr %device) {
  %slot = alloca [8 x i8], align 8
  store i8 %a, ptr %slot
  %buffer = getelementptr i8, ptr %slot, i64 2
  call void @llvm.memcpy.p0.p0.i64(ptr %buffer, ptr %device, i64 6, i1 true)
  %v = load i8, ptr %slot
  ret i8 %v
}
