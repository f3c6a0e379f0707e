; passes: indvars,loop-deletion
; An `inbounds` pointer cannot step over its end.

define i64 @f(ptr %first, ptr %end) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %first, %entry ], [ %next, %loop ]
  %n = phi i64 [ 0, %entry ], [ %n.next, %loop ]
  %n.next = add i64 %n, 1
  %next = getelementptr inbounds i32, ptr %p, i64 1
  %go = icmp ne ptr %next, %end
  br i1 %go, label %loop, label %exit
exit:
  ret i64 %n
}
