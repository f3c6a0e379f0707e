; The product becomes a pointer that steps, and the counter ends at zero.
define void @column(ptr %matrix, i64 %width, i64 %height) {
entry:
  br label %loop
loop:
  %row = phi i64 [ 0, %entry ], [ %next, %loop ]
  %index = mul i64 %row, %width
  %element = getelementptr i32, ptr %matrix, i64 %index
  store i32 0, ptr %element
  %next = add i64 %row, 1
  %done = icmp eq i64 %next, %height
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
