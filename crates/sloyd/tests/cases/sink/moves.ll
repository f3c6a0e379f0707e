; passes: sink
; passes(combined): instcombine
declare void @effect()
declare i32 @together(i32) convergent nounwind willreturn memory(none)

define i32 @to_its_only_use(i1 %c, i32 %x, ptr %p) {
entry:
  %product = mul i32 %x, %x
  %loaded = load i32, ptr %p
  br i1 %c, label %use, label %skip
use:
  %sum = add i32 %product, %loaded
  ret i32 %sum
skip:
  ret i32 0
}

define i32 @not_past_a_store_nor_when_convergent(i1 %c, ptr %p, ptr %q) {
entry:
  %loaded = load i32, ptr %p
  %voted = call i32 @together(i32 1)
  store i32 0, ptr %q
  br i1 %c, label %use, label %skip
use:
  %sum = add i32 %voted, %loaded
  ret i32 %sum
skip:
  ret i32 0
}

define i8 @not_between_a_save_and_its_restore(i1 %c, i64 %n) {
entry:
  %buffer = alloca i8, i64 %n
  %saved = call ptr @llvm.stacksave.p0()
  br i1 %c, label %use, label %skip
use:
  store i8 1, ptr %buffer
  call void @llvm.stackrestore.p0(ptr %saved)
  %byte = load i8, ptr %buffer
  ret i8 %byte
skip:
  ret i8 0
}

define void @not_into_a_loop(i32 %x, ptr %p) {
entry:
  %product = mul i32 %x, %x
  br label %loop
loop:
  store volatile i32 %product, ptr %p
  br label %loop
}
