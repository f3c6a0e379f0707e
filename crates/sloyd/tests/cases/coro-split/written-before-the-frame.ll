; A `byval` parameter and an alloca are copied, and addresses in them follow.
; passes: coro-early,cgscc(coro-split),coro-cleanup
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @keep(ptr)

define ptr @f(ptr byval([3 x i64]) %passed, i1 %which) presplitcoroutine {
entry:
  %local = alloca [2 x i32]
  %high = getelementptr i8, ptr %local, i64 4
  store i32 7, ptr %high
  %either = select i1 %which, ptr %local, ptr %passed
  %half = select i1 %which, ptr %local, ptr %high
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %state, label %leave [i8 0, label %resume i8 1, label %destroy]
resume:
  call void @keep(ptr %high)
  call void @keep(ptr %either)
  call void @keep(ptr %half)
  br label %destroy
destroy:
  %freed = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %freed)
  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %handle
}
