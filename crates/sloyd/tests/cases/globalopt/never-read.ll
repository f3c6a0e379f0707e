; passes: globalopt
; The store has no effect.
@last = internal global i32 0

define void @f(i32 %x) {
  store i32 %x, ptr @last
  ret void
}
