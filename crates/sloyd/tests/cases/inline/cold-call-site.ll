; passes: inline
; The call in the landing pad seldom runs, and stays.
define linkonce_odr void @clean(i32 %x) {
  call void @use(i32 %x)
  call void @use(i32 %x)
  call void @use(i32 %x)
  call void @use(i32 %x)
  ret void
}

define void @f(i32 %x) personality ptr @__gxx_personality_v0 {
  invoke void @anything() to label %fine unwind label %pad

fine:
  call void @clean(i32 %x)
  ret void

pad:
  %caught = landingpad { ptr, i32 } cleanup
  call void @clean(i32 %x)
  resume { ptr, i32 } %caught
}

declare void @use(i32)
declare void @anything()
declare i32 @__gxx_personality_v0(...)
