; passes: mergereturn
define i32 @f(i32 %x) {
entry:
  switch i32 %x, label %tail [
    i32 1, label %one
    i32 2, label %two
    i32 3, label %never
    i32 4, label %nor
  ]
one:
  ret i32 1
two:
  ret i32 %x
never:
  unreachable
nor:
  unreachable
tail:
  %r = musttail call i32 @f(i32 1)
  ret i32 %r
}
