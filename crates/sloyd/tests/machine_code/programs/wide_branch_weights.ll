; Weights may have 64 bits.
; prints: 1
@format = constant [3 x i8] c"%d\00"
declare i32 @printf(ptr, ...)

define i32 @main(i32 %count) {
  switch i32 %count, label %other [ i32 1, label %one ], !prof !0
one:
  %is_positive = icmp sgt i32 %count, 0
  %is_small = icmp slt i32 %count, 9
  %both = and i1 %is_positive, %is_small
  br i1 %both, label %show, label %other, !prof !0
show:
  call i32 (ptr, ...) @printf(ptr @format, i32 %count)
  ret i32 0
other:
  ret i32 1
}

!0 = !{!"branch_weights", i64 -1, i64 -2}
