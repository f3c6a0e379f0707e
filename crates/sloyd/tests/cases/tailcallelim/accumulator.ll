; passes: tailcallelim
; The sum is regrouped, and so loses its flag.
define i32 @length(ptr %p) {
entry:
  %z = icmp eq ptr %p, null
  br i1 %z, label %exit, label %more

more:
  %n = load ptr, ptr %p
  %l = call i32 @length(ptr %n)
  %s = add nsw i32 %l, 1
  br label %exit

exit:
  %r = phi i32 [ 0, %entry ], [ %s, %more ]
  ret i32 %r
}
