; passes: globaldce
; The two keep only each other alive.
define internal void @a() {
  call void @b()
  ret void
}

define internal void @b() {
  call void @a()
  ret void
}
