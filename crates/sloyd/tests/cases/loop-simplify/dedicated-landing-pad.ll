; passes: loop-simplify
; Each half of the edges gets a pad of its own.

define void @f() personality ptr null {
entry:
  invoke void @use(i32 0) to label %before unwind label %pad
before:
  br label %loop
loop:
  invoke void @use(i32 1) to label %loop unwind label %pad
pad:
  %e = landingpad i32 cleanup
  resume i32 %e
}

declare void @use(i32)
