; A pointer to the end of one of two locals is chosen before the frame exists, and must move there with its local.
; passes: coro-early,cgscc(coro-split),coro-cleanup
target triple = "x86_64-unknown-linux-gnu"

declare ptr @malloc(i64)

define ptr @coroutine(i1 %is_first, ptr %out) presplitcoroutine {
entry:
  %first = alloca [8 x i8]
  %second = alloca [8 x i8]
  %first.end = getelementptr i8, ptr %first, i64 8
  %second.end = getelementptr i8, ptr %second, i64 8
  %end = select i1 %is_first, ptr %first.end, ptr %second.end
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  store i64 0, ptr %first, align 1
  store i64 0, ptr %second, align 1
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %state, label %leave [ i8 0, label %resumed ]
resumed:
  %last = getelementptr i8, ptr %end, i64 -1
  store i8 1, ptr %last
  %chosen = select i1 %is_first, ptr %first, ptr %second
  %at = getelementptr i8, ptr %chosen, i64 7
  %stored = load i8, ptr %at
  store i8 %stored, ptr %out
  br label %leave
leave:
  call void @llvm.coro.end(ptr %handle, i1 false, token none)
  ret ptr %handle
}

define i32 @main() {
  %out = alloca i8
  %one = call ptr @coroutine(i1 true, ptr %out)
  call void @llvm.coro.resume(ptr %one)
  %a = load i8, ptr %out
  %other = call ptr @coroutine(i1 false, ptr %out)
  call void @llvm.coro.resume(ptr %other)
  %b = load i8, ptr %out
  %sum = add i8 %a, %b
  %is_wrong = icmp ne i8 %sum, 2
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
