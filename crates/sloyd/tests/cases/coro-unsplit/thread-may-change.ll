; No address of a thread-local variable and no result of a call is reused after a suspend, or hoisted over one.
; passes: early-cse<memssa>,gvn,licm,instcombine,simplifycfg<hoist-common-insts>
declare ptr @malloc(i64)
declare void @free(ptr)
declare i32 @pure() nounwind willreturn memory(none)

@own = thread_local global i32 0

define ptr @f() presplitcoroutine {
entry:
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %before = call ptr @llvm.threadlocal.address(ptr @own)
  %first = call i32 @pure()
  store i32 %first, ptr %before
  br label %loop
loop:
  %after = call ptr @llvm.threadlocal.address(ptr @own)
  %second = call i32 @pure()
  store i32 %second, ptr %after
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
