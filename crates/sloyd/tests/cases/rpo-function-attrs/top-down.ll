; passes: rpo-function-attrs
; It passes down two calls, and not to a function that calls itself or whose address is taken.
define internal void @leaf() {
  call void @anything()
  ret void
}

define internal void @middle() {
  call void @leaf()
  call void @leaf()
  ret void
}

define internal void @again() {
  call void @again()
  ret void
}

define internal void @taken() {
  ret void
}

define void @top() norecurse {
  call void @middle()
  call void @again()
  call void @keep(ptr @taken)
  ret void
}

declare void @keep(ptr)
declare void @anything()
