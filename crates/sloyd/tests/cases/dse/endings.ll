; passes: dse
; The first write of the next round may be shorter, so the second stays.
define void @lengths_differ_by_round() {
entry:
  %buffer = alloca [64 x i8]
  br label %loop

loop:
  %length = call i64 @next()
  call void @llvm.memset.p0.i64(ptr %buffer, i8 0, i64 %length, i1 false)
  %again = call i1 @look(ptr %buffer)
  call void @llvm.memset.p0.i64(ptr %buffer, i8 1, i64 %length, i1 false)
  br i1 %again, label %loop, label %done

done:
  ret void
}

; With one length, it goes.
define void @one_length(i64 %length) {
entry:
  %buffer = alloca [64 x i8]
  br label %loop

loop:
  call void @llvm.memset.p0.i64(ptr %buffer, i8 0, i64 %length, i1 false)
  %again = call i1 @look(ptr %buffer)
  call void @llvm.memset.p0.i64(ptr %buffer, i8 1, i64 %length, i1 false)
  br i1 %again, label %loop, label %done

done:
  ret void
}

@reason = global i32 0

define void @before_a_trap() {
  store i32 7, ptr @reason
  call void @llvm.trap()
  unreachable
}

define void @before_spinning() {
entry:
  store i32 7, ptr @reason
  br label %spin

spin:
  br label %spin
}

; The heap keeps its contents across a long jump.
define i32 @read_after_second_return(ptr %state) {
entry:
  %cell = call noalias ptr @malloc(i64 4)
  %round = call i32 @setjmp(ptr %state)
  %is_first = icmp eq i32 %round, 0
  br i1 %is_first, label %first, label %second

first:
  store i32 7, ptr %cell
  call void @longjmp(ptr %state, i32 1)
  unreachable

second:
  %value = load i32, ptr %cell
  ret i32 %value
}

declare i64 @next() memory(inaccessiblemem: readwrite) nounwind
declare i1 @look(ptr)
declare ptr @malloc(i64)
declare i32 @setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32) noreturn nounwind
