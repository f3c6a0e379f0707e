; passes: tailcallelim
; The callee gets an address at the edge of the caller's frame.
declare void @walk(ptr)

define void @f() {
  %cfa = call ptr @llvm.eh.dwarf.cfa(i32 0)
  call void @walk(ptr %cfa)
  ret void
}
