; passes: loop-reduce
target datalayout = "p:16:16"

define void @addresses_stay(ptr %a, ptr %b, i16 %n) {
entry:
  br label %loop
loop:
  %i = phi i16 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds [3 x i32], ptr %a, i16 %i
  %v = load i32, ptr %from
  %to = getelementptr inbounds [3 x i32], ptr %b, i16 %i
  store i32 %v, ptr %to
  %next = add nuw nsw i16 %i, 1
  %done = icmp eq i16 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
