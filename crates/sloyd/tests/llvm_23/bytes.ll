; A pointer and a struct with unwritten padding are copied as bytes. Bits are deposited and extracted at three widths.
%padded = type { b8, b32 }
@answer = global i32 42
@held = global b64 bitcast (ptr @answer to b64)
@format = constant [22 x b8] c"%d %d %d %x %x %x %x\0A\00"
@mask = global i64 61680
declare i32 @printf(ptr, ...)

define b64 @through(b64 %x) noinline {
  ret b64 %x
}

define i32 @with_bmi2(i32 %x, i32 %mask) noinline "target-features"="+bmi2" {
  %r = call i32 @llvm.pext.i32(i32 %x, i32 %mask)
  ret i32 %r
}

define i32 @main() {
  %from = alloca %padded, align 8
  %to = alloca %padded, align 8
  store b8 7, ptr %from
  %second = getelementptr %padded, ptr %from, i32 0, i32 1
  store i32 9, ptr %second
  %whole = load b64, ptr %from
  store b64 %whole, ptr %to
  %byte = load b8, ptr %to
  %narrow = bitcast b8 %byte to i8
  %a = zext i8 %narrow to i32
  %halves = bitcast b64 %whole to <2 x i32>
  %b = extractelement <2 x i32> %halves, i32 1
  %word = load b64, ptr @held
  %same = call b64 @through(b64 %word)
  %pointer = bitcast b64 %same to ptr
  %c = load i32, ptr %pointer

  %mask = load volatile i64, ptr @mask
  %spread = call i64 @llvm.pdep.i64(i64 171, i64 %mask)
  %d = trunc i64 %spread to i32
  %mask32 = trunc i64 %mask to i32
  %e = call i32 @with_bmi2(i32 4660, i32 %mask32)
  %mask13 = trunc i64 %mask to i13
  %packed = call i13 @llvm.pext.i13(i13 -1, i13 %mask13)
  %f = zext i13 %packed to i32
  %masks = bitcast i64 %mask to <8 x i8>
  %lanes = call <8 x i8> @llvm.pdep.v8i8(<8 x i8> splat (i8 5), <8 x i8> %masks)
  %joined = bitcast <8 x i8> %lanes to i64
  %g = trunc i64 %joined to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g)
  ret i32 0
}
