; passes: function-attrs
; One stores the pointer that the other passes on, so both capture it.
@kept = global ptr null

define void @first(ptr %p) {
  call void @second(ptr %p)
  ret void
}

define void @second(ptr %p) {
  store ptr %p, ptr @kept
  call void @first(ptr null)
  ret void
}
