; What is done with a handle needs only the header of the frame.
; passes: coro-early
declare i32 @personality(...)

define i1 @drive(ptr %handle) personality ptr @personality {
  call void @llvm.coro.resume(ptr %handle)
  %promise = call ptr @llvm.coro.promise(ptr %handle, i32 64, i1 false)
  %again = call ptr @llvm.coro.promise(ptr %promise, i32 64, i1 true)
  %done = call i1 @llvm.coro.done(ptr %again)
  %noop = call ptr @llvm.coro.noop()
  invoke void @llvm.coro.destroy(ptr %noop) to label %end unwind label %pad
end:
  ret i1 %done
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}
