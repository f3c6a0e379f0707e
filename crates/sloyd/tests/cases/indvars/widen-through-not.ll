; passes: indvars
; The index i - j - 1 is computed wide.
target datalayout = "n32:64"

define void @f(ptr %p, i32 %i) {
entry:
  br label %loop

loop:
  %j = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = sext i32 %j to i64
  %from = getelementptr i8, ptr %p, i64 %wide
  %x = load i8, ptr %from
  %not = xor i32 %j, -1
  %index = add nsw i32 %i, %not
  %offset = sext i32 %index to i64
  %to = getelementptr i8, ptr %p, i64 %offset
  store i8 %x, ptr %to
  %next = add nsw i32 %j, 1
  %more = icmp slt i32 %next, 100
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
