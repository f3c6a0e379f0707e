; A variable that starts undefined is no index for another address, unless it is frozen.
; prints: 700700700700
define i64 @f(ptr %p, i64 %n, i1 %c) {
e:
  br label %l
l:
  %i = phi i32 [0, %e], [%i1, %l]
  %j = phi i64 [undef, %e], [%j1, %l]
  %k = phi i64 [0, %e], [%k1, %l]
  %m = mul i64 %k, 3
  %g = getelementptr i64, ptr %p, i64 %m
  store i64 7, ptr %g
  %i1 = add i32 %i, 1
  %j1 = add i64 %j, 3
  %k1 = add i64 %k, 1
  %d = icmp eq i64 %k1, %n
  br i1 %d, label %x, label %l
x:
  %r = select i1 %c, i64 %j1, i64 0
  ret i64 %r
}

@words = global [30 x i64] zeroinitializer
@format = constant [4 x i8] c"%ld\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
entry:
  call i64 @f(ptr @words, i64 4, i1 false)
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %place = getelementptr i64, ptr @words, i64 %i
  %word = load i64, ptr %place
  call i32 (ptr, ...) @printf(ptr @format, i64 %word)
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 12
  br i1 %done, label %exit, label %loop
exit:
  ret i32 0
}
