; passes: loop-reduce
; %j was poison from the third iteration on, which did no harm until it became the index.
target datalayout = "e-i64:64-n8:16:32:64"

define void @f(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %j = phi i64 [ -2, %entry ], [ %j.next, %loop ]
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %index = zext nneg i32 %i to i64
  %at = getelementptr i32, ptr %p, i64 %index
  store i32 7, ptr %at
  %j.next = add nuw i64 %j, 1
  %i.next = add nuw nsw i32 %i, 1
  %more = icmp slt i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
