; passes: loop-simplify
; Two entries are joined before the header.

define void @f(i1 %c) {
entry:
  br i1 %c, label %other, label %loop
other:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ 1, %other ], [ 2, %loop ]
  call void @use(i32 %i)
  br label %loop
}

declare void @use(i32)
