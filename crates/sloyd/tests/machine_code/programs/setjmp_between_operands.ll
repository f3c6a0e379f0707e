; Selection needs these operands as legalization has left them: a rotation's the same twice, a splat, and a comparison.
; prints: 12 64 7
@buffer = global [64 x i64] zeroinitializer
@byte = global i8 129
@count = global i16 3
@words = global <8 x i16> splat (i16 8)
@format = constant [9 x i8] c"%d %d %d\00"
declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32) noreturn
declare i32 @printf(ptr, ...)

define i32 @main() {
entry:
  %byte = load i8, ptr @byte
  %count = load i16, ptr @count
  %words = load <8 x i16>, ptr @words
  %lowest = insertelement <8 x i16> poison, i16 %count, i64 0
  %counts = shufflevector <8 x i16> %lowest, <8 x i16> poison, <8 x i32> zeroinitializer
  %mask = icmp sgt <8 x i16> %words, %counts
  %returned = call i32 @_setjmp(ptr @buffer)
  %first = icmp eq i32 %returned, 0
  br i1 %first, label %jump, label %print
jump:
  call void @longjmp(ptr @buffer, i32 1)
  unreachable
print:
  %rotated = call i8 @llvm.fshl.i8(i8 %byte, i8 %byte, i8 3)
  %shifted = shl <8 x i16> %words, %counts
  %chosen = select <8 x i1> %mask, <8 x i16> splat (i16 7), <8 x i16> %words
  %shifted.lane = extractelement <8 x i16> %shifted, i64 5
  %chosen.lane = extractelement <8 x i16> %chosen, i64 5
  %a = zext i8 %rotated to i32
  %b = zext i16 %shifted.lane to i32
  %c = zext i16 %chosen.lane to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c)
  ret i32 0
}
