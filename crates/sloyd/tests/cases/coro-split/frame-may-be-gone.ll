; Nothing reads or writes the frame after it is handed to @start, on the suspend path, or after it is freed.
; passes: coro-early,cgscc(coro-split),coro-cleanup
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @use(i32)
declare i32 @get()
declare void @start(ptr, ptr)

define ptr @f(i32 %number) presplitcoroutine {
entry:
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %first = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %first, label %leave [i8 0, label %resume i8 1, label %destroy]
resume:
  %got = call i32 @get()
  %save = call token @llvm.coro.save(ptr null)
  call void @llvm.coro.await.suspend.void(ptr null, ptr %handle, ptr @start)
  %sunk = add i32 %got, 1
  %second = call i8 @llvm.coro.suspend(token %save, i1 false)
  switch i8 %second, label %leave [i8 0, label %again i8 1, label %destroy]
again:
  call void @use(i32 %sunk)
  br label %destroy
destroy:
  %freed = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %freed)
  br label %leave
leave:
  call void @use(i32 %number)
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %handle
}
