; %first and %second share their bytes. %brief, %later and %outside stay on the stack.
; passes: coro-early,cgscc(coro-split),coro-cleanup
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @keep(ptr)

define ptr @f() presplitcoroutine {
entry:
  %first = alloca [8 x i32]
  %second = alloca [4 x i32]
  %brief = alloca i32
  %later = alloca i32
  %outside = alloca i32, !coro.outside.frame !{}
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  call void @keep(ptr %outside)
  call void @llvm.lifetime.start.p0(ptr %brief)
  call void @keep(ptr %brief)
  call void @llvm.lifetime.end.p0(ptr %brief)
  call void @llvm.lifetime.start.p0(ptr %first)
  call void @keep(ptr %first)
  %one = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %one, label %leave [i8 0, label %middle i8 1, label %destroy]
middle:
  call void @llvm.lifetime.end.p0(ptr %first)
  call void @llvm.lifetime.start.p0(ptr %second)
  call void @keep(ptr %second)
  %two = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %two, label %leave [i8 0, label %last i8 1, label %destroy]
last:
  call void @keep(ptr %later)
  call void @llvm.lifetime.end.p0(ptr %second)
  br label %destroy
destroy:
  %freed = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %freed)
  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %handle
}
