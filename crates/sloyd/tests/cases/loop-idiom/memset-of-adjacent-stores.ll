; passes: loop-idiom
; Two fields fill each element.
define void @f(ptr %p, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr inbounds i64, ptr %p, i64 %i
  %b = getelementptr i8, ptr %a, i64 4
  store float 0.0, ptr %b
  store i32 0, ptr %a
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
