; passes: licm
; The invariant step comes first. It may leave the object, so inbounds goes.
define void @f(ptr %p, i64 %k) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %row = getelementptr inbounds [8 x i32], ptr %p, i64 %i
  %cell = getelementptr inbounds i32, ptr %row, i64 %k
  call void @keep(ptr %cell)
  %next = add i64 %i, 1
  br label %loop
}

declare void @keep(ptr)
