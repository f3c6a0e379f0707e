; The branches on the result of a suspend need not be one switch.
; passes: coro-early,cgscc(coro-split),coro-cleanup
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @use(i32)
declare i32 @get()

define ptr @f() presplitcoroutine {
entry:
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %got = call i32 @get()
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  %is_suspended = icmp slt i8 %state, 0
  br i1 %is_suspended, label %leave, label %awake
awake:
  %is_resumed = icmp eq i8 %state, 0
  br i1 %is_resumed, label %resume, label %destroy
resume:
  call void @use(i32 %got)
  br label %destroy
destroy:
  %freed = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %freed)
  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %handle
}
