; passes: gvn
; No call can change what the group has.
define i32 @f(ptr %p) {
  store i32 4, ptr %p, !invariant.group !{}
  call void @keep(ptr %p)
  %v = load i32, ptr %p, !invariant.group !{}
  ret i32 %v
}

declare void @keep(ptr)
