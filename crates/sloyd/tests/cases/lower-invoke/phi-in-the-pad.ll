; passes: lower-invoke
declare void @g()
declare i32 @personality(...)

define i32 @f() personality ptr @personality {
entry:
  invoke void @g() to label %done unwind label %pad
done:
  ret i32 0
pad:
  %which = phi i32 [ 1, %entry ]
  %caught = landingpad { ptr, i32 } cleanup
  ret i32 %which
}
