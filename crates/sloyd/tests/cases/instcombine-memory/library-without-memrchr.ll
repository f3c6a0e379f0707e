; passes: instcombine
; MinGW's library has no memrchr, so the search stays.
target triple = "x86_64-w64-windows-gnu"
@text = constant [7 x i8] c"abcdef\00"
declare ptr @strrchr(ptr, i32)

define ptr @f(i32 %wanted) {
  %r = call ptr @strrchr(ptr noundef nonnull dereferenceable(1) @text, i32 %wanted)
  ret ptr %r
}
