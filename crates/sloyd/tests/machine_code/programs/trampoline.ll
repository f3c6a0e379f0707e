; prints: 42
@format = constant [3 x i8] c"%d\00"
declare i32 @printf(ptr, ...)

define internal i32 @inner(ptr nest %frame, i32 %addend) {
  %outer = load i32, ptr %frame
  %sum = add i32 %outer, %addend
  ret i32 %sum
}

define i32 @main() {
  %frame = alloca i32
  %code = alloca [32 x i8], align 16
  store i32 40, ptr %frame
  call void @llvm.init.trampoline(ptr %code, ptr @inner, ptr %frame)
  %callee = call ptr @llvm.adjust.trampoline(ptr %code)
  %sum = call i32 %callee(i32 2)
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum)
  ret i32 0
}
