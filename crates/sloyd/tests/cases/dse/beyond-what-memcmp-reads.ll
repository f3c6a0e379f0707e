; passes: dse
; Only the first two bytes are compared.
target triple = "x86_64-unknown-linux-gnu"

define i32 @f(ptr %q) {
  %s = alloca [4 x i8]
  store i16 1, ptr %s
  %rest = getelementptr i8, ptr %s, i64 2
  store i16 2, ptr %rest
  %r = call i32 @memcmp(ptr %s, ptr %q, i64 2)
  ret i32 %r
}

declare i32 @memcmp(ptr captures(none), ptr captures(none), i64) nounwind willreturn memory(argmem: read)
