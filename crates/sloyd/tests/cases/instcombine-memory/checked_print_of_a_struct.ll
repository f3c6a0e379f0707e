; passes: instcombine
; The struct is still passed by value.
target triple = "x86_64-unknown-linux-gnu"

declare i32 @__sprintf_chk(ptr, i32, i64, ptr, ...)

define i32 @f(ptr %buffer, ptr %format, ptr %struct) {
  %length = call i32 (ptr, i32, i64, ptr, ...) @__sprintf_chk(ptr %buffer, i32 0, i64 -1, ptr %format, ptr byval([32 x i8]) %struct)
  ret i32 %length
}
