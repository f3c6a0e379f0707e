; passes: loop-idiom
; The loop spreads its first element.
define void @f(ptr %p, i64 %n) {
entry:
  %q = getelementptr i8, ptr %p, i64 -4
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %b = getelementptr inbounds i32, ptr %q, i64 %i
  %x = load i32, ptr %b
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 %x, ptr %a
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
