; passes: sink
; passes(combined): instcombine
@local = thread_local global i32 0

declare void @free(ptr)
declare void @effect()
declare i32 @personality(...)
declare i32 @by_value(ptr) nounwind willreturn memory(none)

define i32 @reads_stay_above_writes(i1 %c, ptr %p) {
entry:
  %invariant = load i32, ptr %p, !invariant.load !{}
  %copied = call i32 @by_value(ptr byval(i32) %p)
  call void @free(ptr %p)
  br i1 %c, label %use, label %skip
use:
  %sum = add i32 %invariant, %copied
  ret i32 %sum
skip:
  ret i32 0
}

define ptr @resumes_on_another_thread() presplitcoroutine {
entry:
  %address = call ptr @llvm.threadlocal.address(ptr @local)
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %state, label %skip [i8 0, label %use]
use:
  ret ptr %address
skip:
  ret ptr null
}

define void @operand_of_a_pad(i32 %x) personality ptr @personality {
entry:
  %next = add i32 %x, 1
  invoke void @effect() to label %done unwind label %cleanup
cleanup:
  %pad = cleanuppad within none [i32 %next]
  cleanupret from %pad unwind to caller
done:
  ret void
}

define i32 @invariant_load_passes_a_store_but_no_call(i1 %c, ptr %p, ptr %q) {
entry:
  %moves = load i32, ptr %p, !invariant.load !{}
  %stays = load i32, ptr %q, !invariant.load !{}
  br i1 %c, label %write, label %middle
write:
  store i32 0, ptr @local
  br label %middle
middle:
  %zero = icmp eq i32 %moves, 0
  br i1 %zero, label %release, label %done
release:
  call void @free(ptr %q)
  br label %done
done:
  ret i32 %stays
}
