; The coroutine is not inlined, and gets no attributes and no new signature.
; passes: cgscc(inline,function-attrs),deadargelim,argpromotion
declare ptr @malloc(i64)
declare void @free(ptr)

define internal ptr @f(ptr %unused) presplitcoroutine alwaysinline {
entry:
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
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

define void @caller() {
  call ptr @f(ptr null)
  ret void
}
