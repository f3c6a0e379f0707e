; Both mark the coroutine as done, and only the ramp frees it.
; passes: coro-early,cgscc(coro-split),coro-cleanup
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @use(i32)
declare i32 @get()
declare i32 @personality(...)

define ptr @f() presplitcoroutine personality ptr @personality {
entry:
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  br label %loop
loop:
  %got = invoke i32 @get() to label %wait unwind label %pad
wait:
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %state, label %leave [i8 0, label %resume i8 1, label %destroy]
resume:
  call void @use(i32 %got)
  br label %loop
pad:
  %exception = landingpad { ptr, i32 } cleanup
  call void @llvm.coro.end(ptr null, i1 true, token none)
  %in_ramp = call i1 @llvm.coro.is_in_ramp()
  br i1 %in_ramp, label %release, label %rethrow
release:
  %early = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %early)
  br label %rethrow
rethrow:
  resume { ptr, i32 } %exception
destroy:
  %freed = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %freed)
  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %handle
}
