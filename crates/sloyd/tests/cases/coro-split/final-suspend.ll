; A final suspend clears the address of the resume function, and cannot be resumed.
; passes: coro-early,cgscc(coro-split),coro-cleanup
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @use(i32)

define ptr @f() presplitcoroutine {
entry:
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %first = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %first, label %leave [i8 0, label %second i8 1, label %destroy]
second:
  call void @use(i32 1)
  %last = call i8 @llvm.coro.suspend(token none, i1 true)
  switch i8 %last, label %leave [i8 0, label %never i8 1, label %destroy]
never:
  call void @use(i32 2)
  unreachable
destroy:
  %freed = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %freed)
  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %handle
}
