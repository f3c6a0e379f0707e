; passes: ipsccp
; The coroutine returns a continuation, though it has no ret before it is split.
declare ptr @prototype(ptr, i1)
declare ptr @allocate(i32)
declare void @release(ptr)

define ptr @coroutine(ptr %buffer) presplitcoroutine {
  %id = call token @llvm.coro.id.retcon(i32 8, i32 4, ptr %buffer, ptr @prototype, ptr @allocate, ptr @release)
  %handle = call ptr @llvm.coro.begin(token %id, ptr null)
  %unwinds = call i1 (...) @llvm.coro.suspend.retcon.i1()
  call void @llvm.coro.end(ptr %handle, i1 false, token none)
  unreachable
}

define ptr @start(ptr %buffer) {
entry:
  %next = call ptr @coroutine(ptr %buffer)
  %is_done = icmp eq ptr %next, null
  br i1 %is_done, label %done, label %more
done:
  ret ptr %buffer
more:
  ret ptr %next
}
