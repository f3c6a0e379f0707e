; passes: simplifycfg
declare void @f(i32)

declare i32 @personality(...)

define void @empty_cleanup() personality ptr @personality {
entry:
  invoke void @f(i32 0) to label %end unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
end:
  ret void
}

define void @nounwind() personality ptr @personality {
entry:
  invoke void @f(i32 0) nounwind to label %end unwind label %pad
pad:
  %e = landingpad { ptr, i32 } catch ptr null
  resume { ptr, i32 } %e
end:
  ret void
}

define void @not_a_cleanup_that_works() personality ptr @personality {
entry:
  invoke void @f(i32 0) to label %end unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @f(i32 1)
  resume { ptr, i32 } %e
end:
  ret void
}
