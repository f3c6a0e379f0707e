; passes: loop-reduce
target datalayout = "e-i64:64-n8:16:32:64"

define void @f(ptr %p, i64 %stride) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %offset = mul i64 %i, %stride
  %at = getelementptr i8, ptr %p, i64 %offset
  store i8 0, ptr %at
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
