; passes: instcombine
; The GNU library has it.
target triple = "x86_64-unknown-linux-gnu"
@text = constant [7 x i8] c"abcdef\00"
declare ptr @strrchr(ptr, i32)

define ptr @f(i32 %wanted) {
  %r = call ptr @strrchr(ptr @text, i32 %wanted)
  ret ptr %r
}
