; Only the limit and the counter are live across the suspend.
; passes: coro-early,cgscc(coro-split),coro-cleanup
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @use(i32)

define ptr @f(i32 %limit, i32 %early) presplitcoroutine {
entry:
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  call void @use(i32 %early)
  br label %loop
loop:
  %count = phi i32 [0, %entry], [%next, %resume]
  %square = mul i32 %count, %count
  call void @use(i32 %square)
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %state, label %leave [i8 0, label %resume i8 1, label %destroy]
resume:
  %next = add i32 %count, 1
  %is_last = icmp eq i32 %next, %limit
  br i1 %is_last, label %destroy, label %loop
destroy:
  %freed = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %freed)
  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %handle
}
