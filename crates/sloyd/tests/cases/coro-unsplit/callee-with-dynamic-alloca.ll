; It is inlined only once the coroutine is split.
; passes: always-inline
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @keep(ptr)

define void @scratch(i32 %count) alwaysinline {
  %array = alloca i32, i32 %count
  call void @keep(ptr %array)
  ret void
}

define ptr @f(i32 %count) presplitcoroutine {
entry:
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  call void @scratch(i32 %count)
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %state, label %leave [i8 0, label %destroy i8 1, label %destroy]
destroy:
  %freed = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %freed)
  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %handle
}
