; The object is dead at the suspend, but an address in it is not.
; passes: coro-early,cgscc(coro-split),coro-cleanup
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @keep(ptr)

define ptr @f(i64 %index) presplitcoroutine {
entry:
  %array = alloca [8 x i32]
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %element = getelementptr i32, ptr %array, i64 %index
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %array)
  call void @keep(ptr %element)
  call void @llvm.lifetime.end.p0(ptr %array)
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %state, label %leave [i8 0, label %loop i8 1, label %destroy]
destroy:
  %freed = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %freed)
  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %handle
}
