; passes: licm
; The two invariants are added first. Their sum may overflow, so nsw goes.
define void @f(i32 %a, i32 %b) {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %y, %loop ]
  %x = add nsw i32 %i, %a
  %y = add nsw i32 %x, %b
  call void @use(i32 %y)
  br label %loop
}

declare void @use(i32)
