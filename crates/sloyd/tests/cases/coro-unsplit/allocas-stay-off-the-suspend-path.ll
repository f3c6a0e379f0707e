; No access of an alloca moves to where the frame may be gone, and no call becomes a tail call.
; passes: licm,sink,gvn,dse,tailcallelim
declare ptr @malloc(i64)
declare void @free(ptr)

define i32 @f(i64 %index) presplitcoroutine {
entry:
  %array = alloca [4 x i32]
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %element = getelementptr i32, ptr %array, i64 %index
  store [4 x i32] zeroinitializer, ptr %array
  br label %loop
loop:
  %count = load i32, ptr %element
  %next = add i32 %count, 1
  store i32 %next, ptr %element
  %first = load i32, ptr %array
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %state, label %leave [i8 0, label %loop i8 1, label %destroy]
destroy:
  %freed = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %freed)
  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret i32 %first
}
