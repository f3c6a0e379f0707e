; passes: reg2mem
; No load can stand before the pad.
declare i32 @g()
declare i32 @__CxxFrameHandler3(...)

define void @f() personality ptr @__CxxFrameHandler3 {
entry:
  %x = call i32 @g()
  %y = invoke i32 @g() to label %done unwind label %pad
pad:
  %cleanup = cleanuppad within none [i32 %x]
  cleanupret from %cleanup unwind to caller
done:
  ret void
}
