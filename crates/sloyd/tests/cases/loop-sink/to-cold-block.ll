; passes: loop-sink
; The block runs less often than the preheader.
define void @f(i64 %n, i32 %k) !prof !5 {
entry:
  %square = mul i32 %k, %k
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %go = call i1 @more()
  br i1 %go, label %side, label %latch, !prof !6

side:
  call void @use(i32 %square)
  br label %latch

latch:
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

!6 = !{!"branch_weights", i32 1, i32 10000}
!5 = !{!"function_entry_count", i64 100}

declare void @use(i32)
declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
