declare i32 @slow(i32)

define i32 @early_exit(i32 %a) {
  %easy = icmp slt i32 %a, 10
  br i1 %easy, label %done, label %hard
hard:
  %first = call i32 @slow(i32 %a)
  %sum = add i32 %first, %a
  br label %done
done:
  %result = phi i32 [ 1, %0 ], [ %sum, %hard ]
  ret i32 %result
}
