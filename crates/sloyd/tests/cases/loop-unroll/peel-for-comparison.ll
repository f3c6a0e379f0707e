; passes: loop-unroll
; After two iterations the test is false.
define void @f(ptr %p, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %early = icmp ult i64 %i, 2
  %t = zext i1 %early to i32
  call void @use(i32 %t)
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare void @use(i32)
