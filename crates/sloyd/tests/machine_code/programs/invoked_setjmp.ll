; What a phi takes from an `invoke` of `setjmp` is live across it.
; prints: 0
@buffer = global [64 x i64] zeroinitializer
@one = global i64 1
@zero = global i64 0
@format = constant [4 x i8] c"%ld\00"
declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32) noreturn
declare i32 @printf(ptr, ...)
declare i32 @__gcc_personality_v0(...)

define void @nothing(...) {
  ret void
}

define i32 @main(i32 %count) personality ptr @__gcc_personality_v0 {
entry:
  %a0 = load volatile i64, ptr @zero
  %a1 = load volatile i64, ptr @zero
  %a2 = load volatile i64, ptr @zero
  %a3 = load volatile i64, ptr @zero
  %a4 = load volatile i64, ptr @zero
  %a5 = load volatile i64, ptr @zero
  %a6 = load volatile i64, ptr @zero
  %a7 = load volatile i64, ptr @zero
  %few = icmp ult i32 %count, 9
  br i1 %few, label %set, label %join
set:
  %returned = invoke i32 @_setjmp(ptr @buffer) to label %join unwind label %pad
join:
  %again = phi i32 [1, %entry], [%returned, %set]
  %b0 = phi i64 [5, %entry], [%a0, %set]
  %b1 = phi i64 [5, %entry], [%a1, %set]
  %b2 = phi i64 [5, %entry], [%a2, %set]
  %b3 = phi i64 [5, %entry], [%a3, %set]
  %b4 = phi i64 [5, %entry], [%a4, %set]
  %b5 = phi i64 [5, %entry], [%a5, %set]
  %b6 = phi i64 [5, %entry], [%a6, %set]
  %b7 = phi i64 [5, %entry], [%a7, %set]
  %first = icmp eq i32 %again, 0
  br i1 %first, label %jump, label %print
jump:
  %c0 = load volatile i64, ptr @one
  %c1 = load volatile i64, ptr @one
  %c2 = load volatile i64, ptr @one
  %c3 = load volatile i64, ptr @one
  %c4 = load volatile i64, ptr @one
  %c5 = load volatile i64, ptr @one
  %c6 = load volatile i64, ptr @one
  %c7 = load volatile i64, ptr @one
  %c8 = load volatile i64, ptr @one
  %c9 = load volatile i64, ptr @one
  %c10 = load volatile i64, ptr @one
  %c11 = load volatile i64, ptr @one
  %c12 = load volatile i64, ptr @one
  %c13 = load volatile i64, ptr @one
  %c14 = load volatile i64, ptr @one
  %c15 = load volatile i64, ptr @one
  call void (...) @nothing()
  call void (...) @nothing(i64 %c0, i64 %c1, i64 %c2, i64 %c3, i64 %c4, i64 %c5, i64 %c6, i64 %c7, i64 %c8, i64 %c9, i64 %c10, i64 %c11, i64 %c12, i64 %c13, i64 %c14, i64 %c15)
  call void @longjmp(ptr @buffer, i32 1)
  unreachable
print:
  %s0 = add i64 %b0, 0
  %s1 = add i64 %s0, %b1
  %s2 = add i64 %s1, %b2
  %s3 = add i64 %s2, %b3
  %s4 = add i64 %s3, %b4
  %s5 = add i64 %s4, %b5
  %s6 = add i64 %s5, %b6
  %s7 = add i64 %s6, %b7
  call i32 (ptr, ...) @printf(ptr @format, i64 %s7)
  ret i32 0
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}
