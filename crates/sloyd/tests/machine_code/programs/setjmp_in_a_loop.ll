; A vector that is hoisted out of the loop would be live across the `setjmp`, in a slot that others take after the loop.
; prints: 1
@buffer = global [64 x i64] zeroinitializer
@pair = global <2 x ptr> zeroinitializer
@zero = global <2 x i64> zeroinitializer
@repeats = global i1 false
@format = constant [3 x i8] c"%d\00"
declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32) noreturn
declare i32 @printf(ptr, ...)

define void @nothing() {
  ret void
}

define i32 @main() {
entry:
  br label %loop
loop:
  %returned = call i32 @_setjmp(ptr @buffer)
  store volatile <2 x ptr> <ptr @buffer, ptr @zero>, ptr @pair
  %repeats = load volatile i1, ptr @repeats
  br i1 %repeats, label %loop, label %left
left:
  %first = icmp eq i32 %returned, 0
  br i1 %first, label %jump, label %print
jump:
  %other = load volatile <2 x i64>, ptr @zero
  call void @nothing()
  store volatile <2 x i64> %other, ptr @zero
  call void @longjmp(ptr @buffer, i32 1)
  unreachable
print:
  %stored = load volatile ptr, ptr @pair
  %is_right = icmp eq ptr %stored, @buffer
  %number = zext i1 %is_right to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %number)
  ret i32 0
}
