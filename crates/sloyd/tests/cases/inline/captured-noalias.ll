; passes: inline
; A pointer that is loaded after the capture may be based on the parameter, so it gets no scope.
define internal i32 @roundabout(ptr noalias %p, ptr %cell) {
  store ptr %p, ptr %cell
  %again = load volatile ptr, ptr %cell
  store i32 1, ptr %p
  %v = load i32, ptr %again
  ret i32 %v
}

define i32 @f(ptr %p, ptr %cell) {
  %r = call i32 @roundabout(ptr %p, ptr %cell)
  ret i32 %r
}
