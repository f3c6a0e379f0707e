; passes: dse
; The store changes nothing.
define void @f(ptr %p) {
  %v = load i32, ptr %p
  call void @quiet()
  store i32 %v, ptr %p
  ret void
}

declare void @quiet() nounwind willreturn memory(none)
