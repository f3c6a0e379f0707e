; passes: dse
; Only the first four bytes are dead, so the store after them is the caller's to read.
define void @f(ptr dead_on_return(4) %p) {
  %later = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %later
  ret void
}
