; passes: adce
; The result shows the way.

define i32 @f(i1 %c, i32 %a) {
entry:
  br i1 %c, label %arm, label %join
arm:
  %x = add i32 %a, 1
  br label %join
join:
  %p = phi i32 [ 1, %arm ], [ 0, %entry ]
  ret i32 %p
}
