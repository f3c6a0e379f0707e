; The phi has the lanes of the comparison, so the loop converts nothing.
define i1 @any(ptr %p, i1 %again) {
entry:
  br label %loop
loop:
  %seen = phi <4 x i1> [zeroinitializer, %entry], [%next, %loop]
  %v = load <4 x i64>, ptr %p
  %found = icmp eq <4 x i64> %v, splat (i64 3)
  %next = or <4 x i1> %seen, %found
  br i1 %again, label %loop, label %exit
exit:
  %r = call i1 @llvm.vector.reduce.or(<4 x i1> %next)
  ret i1 %r
}

define <4 x i32> @count(<4 x i32> %sum, <4 x float> %v) {
  %found = fcmp ogt <4 x float> %v, zeroinitializer
  %one = zext <4 x i1> %found to <4 x i32>
  %r = add <4 x i32> %sum, %one
  ret <4 x i32> %r
}
