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

declare void @abort() noreturn cold

define void @two_prologues(i32 %a, i32 %b) {
  %bad_a = icmp eq i32 %a, 7
  br i1 %bad_a, label %first, label %next
first:
  call i32 @slow(i32 1)
  call void @abort()
  unreachable
next:
  %bad_b = icmp eq i32 %b, 9
  br i1 %bad_b, label %second, label %done
second:
  call void @abort()
  unreachable
done:
  ret void
}
