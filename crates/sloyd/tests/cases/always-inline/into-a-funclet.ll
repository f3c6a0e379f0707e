; passes: always-inline
; The callee's cleanup nests in the caller's, and its calls join that funclet.
define internal void @guarded() alwaysinline personality ptr @__CxxFrameHandler3 {
  invoke void @anything() to label %fine unwind label %clean

fine:
  ret void

clean:
  %inner = cleanuppad within none []
  call void @use(i32 1) [ "funclet"(token %inner) ]
  cleanupret from %inner unwind to caller
}

define void @f() personality ptr @__CxxFrameHandler3 {
  invoke void @anything() to label %fine unwind label %clean

fine:
  ret void

clean:
  %outer = cleanuppad within none []
  call void @guarded() [ "funclet"(token %outer) ]
  cleanupret from %outer unwind to caller
}

declare void @use(i32)
declare void @anything()
declare i32 @__CxxFrameHandler3(...)
