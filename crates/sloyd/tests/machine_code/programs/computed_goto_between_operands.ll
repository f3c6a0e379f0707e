; One `indirectbr` stands for all, so these values go through memory. Selection needs them as they are made.
; prints: 12 64 7
@byte = global i8 129
@count = global i16 3
@words = global <8 x i16> splat (i16 8)
@takes = global i1 true
@targets = global [2 x ptr] [ptr blockaddress(@main, %print), ptr blockaddress(@main, %end)]
@format = constant [9 x i8] c"%d %d %d\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
entry:
  %takes = load i1, ptr @takes
  br i1 %takes, label %compute, label %skip
skip:
  %last = load ptr, ptr getelementptr (ptr, ptr @targets, i64 1)
  indirectbr ptr %last, [label %end]
compute:
  %byte = load i8, ptr @byte
  %count = load i16, ptr @count
  %words = load <8 x i16>, ptr @words
  %lowest = insertelement <8 x i16> poison, i16 %count, i64 0
  %counts = shufflevector <8 x i16> %lowest, <8 x i16> poison, <8 x i32> zeroinitializer
  %mask = icmp sgt <8 x i16> %words, %counts
  %first = load ptr, ptr @targets
  indirectbr ptr %first, [label %print, label %end]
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
  br label %end
end:
  ret i32 0
}
