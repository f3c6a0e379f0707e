; passes: licm
; The pointer that steps is based on a noalias parameter.
define void @f(ptr noalias %start, ptr %end, ptr %k) {
entry:
  br label %loop

loop:
  %d = phi ptr [ %start, %entry ], [ %next, %loop ]
  %v = load i32, ptr %k
  store i32 %v, ptr %d
  %next = getelementptr inbounds i8, ptr %d, i64 4
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
