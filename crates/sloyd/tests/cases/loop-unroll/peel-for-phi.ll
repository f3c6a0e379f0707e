; passes: loop-unroll
; After one iteration the phi is 7.
define void @f(ptr %p, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x = phi i32 [ 0, %entry ], [ 7, %loop ]
  call void @use(i32 %x)
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare void @use(i32)
