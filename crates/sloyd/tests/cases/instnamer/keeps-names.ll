; passes: instnamer
define i32 @f(i32, i32 %named) {
  %2 = add i32 %0, %named
  %i = add i32 %2, 1
  ret i32 %i
}
