; passes: loop-load-elim
; Each load reads what the last iteration stored.
define void @f(ptr %p, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  %x = load i32, ptr %a
  %y = mul i32 %x, 3
  %b = getelementptr i8, ptr %a, i64 4
  store i32 %y, ptr %b
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
