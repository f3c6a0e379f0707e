; The ramp calls the next coroutine, and the resume function jumps to it.
; passes: coro-early,cgscc(coro-split),coro-cleanup
declare ptr @malloc(i64)
declare void @free(ptr)
declare ptr @pick(ptr, ptr)

define ptr @f(ptr %awaiter) presplitcoroutine {
entry:
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  br label %loop
loop:
  %save = call token @llvm.coro.save(ptr null)
  call void @llvm.coro.await.suspend.handle(ptr %awaiter, ptr %handle, ptr @pick)
  %state = call i8 @llvm.coro.suspend(token %save, i1 false)
  switch i8 %state, label %leave [i8 0, label %loop i8 1, label %destroy]
destroy:
  %freed = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %freed)
  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %handle
}
