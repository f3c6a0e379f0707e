; passes: globalopt
; Only where all calls are known, and the arguments are not variable.
define internal void @called() {
  ret void
}

define internal void @taken() {
  ret void
}

define internal void @variadic(...) {
  ret void
}

define void @caller() {
  call void @called()
  call void @taken()
  call void @keep(ptr @taken)
  call void (...) @variadic()
  ret void
}

declare void @keep(ptr)
