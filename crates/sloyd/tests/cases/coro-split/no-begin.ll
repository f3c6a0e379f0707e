; The allocator never returns, so there is nothing to split.
; passes: coro-early,cgscc(coro-split),coro-cleanup
declare ptr @malloc(i64)

define ptr @f() presplitcoroutine {
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %needs_memory = call i1 @llvm.coro.alloc(token %id)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  unreachable
}
