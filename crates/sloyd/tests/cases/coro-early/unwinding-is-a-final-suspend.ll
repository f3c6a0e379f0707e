; The 1 that is stored before the exception is what a later destruction reads.
; passes: coro-early,sroa
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @use(i32)
declare void @keep(ptr)
declare i32 @personality(...)

define ptr @f() presplitcoroutine personality ptr @personality {
entry:
  %copy = alloca i32
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  store i32 0, ptr %copy
  %first = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %first, label %leave [i8 0, label %body i8 1, label %destroy]
body:
  store i32 1, ptr %copy
  invoke void @use(i32 0) to label %final unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  call void @llvm.coro.end(ptr null, i1 true, token none)
  resume { ptr, i32 } %exception
final:
  store i32 2, ptr %copy
  %last = call i8 @llvm.coro.suspend(token none, i1 true)
  switch i8 %last, label %leave [i8 1, label %destroy.awaiter]
destroy.awaiter:
  call void @keep(ptr null)
  br label %destroy
destroy:
  %held = load i32, ptr %copy
  call void @use(i32 %held)
  %freed = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %freed)
  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %handle
}
