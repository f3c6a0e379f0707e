; passes: inline
declare void @work()
declare i32 @personality(...)

define internal void @changes_its_copy(ptr byval(i32) %copy) {
  store volatile i32 0, ptr %copy
  call void @work()
  ret void
}

define void @catches(ptr %p) personality ptr @personality {
  invoke void @changes_its_copy(ptr byval(i32) %p) to label %done unwind label %pad
done:
  ret void
pad:
  %thrown = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %thrown
}

define internal void @has_a_root() gc "shadow-stack" {
  %root = alloca ptr
  call void @llvm.gcroot(ptr %root, ptr null)
  ret void
}

define void @takes_the_collector() {
  call void @has_a_root()
  ret void
}

define void @streams() "aarch64_pstate_sm_enabled" {
  ret void
}

define void @default_features() {
  ret void
}

define void @in_other_modes() "target-features"="-sse2" {
  call void @streams()
  call void @default_features()
  ret void
}
