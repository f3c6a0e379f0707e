; The second argument would take the register of the first one that is passed on.
declare i32 @other(ptr, ...)

define i32 @forward(ptr %format, ...) {
  %result = musttail call i32 (ptr, ...) @other(ptr %format, i32 1, ...)
  ret i32 %result
}
