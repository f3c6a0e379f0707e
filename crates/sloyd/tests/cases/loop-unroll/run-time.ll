; passes: loop-unroll
; A small loop is repeated to fill the loop buffer, and a second loop does the rest.
target datalayout = "e-n8:16:32:64"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %p, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 7, ptr %a
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
