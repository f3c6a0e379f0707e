; passes: loop-unroll-full
; The copies would be too large, if most of them did not fold.
@table = constant [8 x i32] [i32 32, i32 64, i32 96, i32 128, i32 160, i32 192, i32 224, i32 256]

define void @f(ptr %p, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr inbounds i32, ptr @table, i64 %i
  %x0 = load i32, ptr %a
  %x1 = udiv i32 %x0, 2
  %x2 = udiv i32 %x1, 2
  %x3 = udiv i32 %x2, 2
  %x4 = udiv i32 %x3, 2
  %x5 = udiv i32 %x4, 2
  call void @use(i32 %x5)
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, 8
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare void @use(i32)
