; passes: dse
; The other arm returns with the first value in place.
define void @f(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %a, label %b

a:
  store i32 2, ptr %p
  ret void

b:
  ret void
}
