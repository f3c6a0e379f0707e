; passes: tailcallelim<recursion-only>
; The sum would have to be added after a call that must be the last.
define i32 @f(i32 %n) {
  %z = icmp eq i32 %n, 0
  br i1 %z, label %exit, label %more

more:
  %r = call i32 @f(i32 0)
  %s = add i32 %r, %n
  ret i32 %s

exit:
  %t = musttail call i32 @g(i32 %n)
  ret i32 %t
}

declare i32 @g(i32)
