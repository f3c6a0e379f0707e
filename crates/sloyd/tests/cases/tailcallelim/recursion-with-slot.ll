; passes: tailcallelim
; The slot stays static, and is uninitialized in each round.
define void @f(i32 %n) {
entry:
  %a = alloca i32
  call i32 @memcmp(ptr %a, ptr %a, i64 0)
  %z = icmp eq i32 %n, 0
  br i1 %z, label %exit, label %more

more:
  %m = sub i32 %n, 1
  call void @f(i32 %m)
  ret void

exit:
  ret void
}

declare i32 @memcmp(ptr captures(none), ptr captures(none), i64) nounwind willreturn memory(argmem: read)
