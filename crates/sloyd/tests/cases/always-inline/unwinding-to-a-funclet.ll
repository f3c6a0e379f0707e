; passes: always-inline
; What unwound to the caller now unwinds to its catchswitch.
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
  invoke void @guarded() to label %fine unwind label %dispatch

fine:
  ret void

dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller

handler:
  %pad = catchpad within %switch [ptr null, i32 64, ptr null]
  catchret from %pad to label %fine
}

declare void @use(i32)
declare void @anything()
declare i32 @__CxxFrameHandler3(...)
