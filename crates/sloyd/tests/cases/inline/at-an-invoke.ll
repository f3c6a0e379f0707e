; passes: inline
; The callee's call unwinds to the caller's pad.
define internal void @wrapper() {
  call void @anything()
  ret void
}

define i32 @f() personality ptr @__gxx_personality_v0 {
  invoke void @wrapper() to label %fine unwind label %pad

fine:
  ret i32 0

pad:
  %caught = landingpad { ptr, i32 } catch ptr null
  ret i32 1
}

declare void @anything()
declare i32 @__gxx_personality_v0(...)
