; passes: sroa
define i32 @stored_through_a_phi(i1 %c, ptr %other, i32 %a, i32 %b) {
entry:
  %s = alloca [2 x i32]
  %second = getelementptr i32, ptr %s, i64 1
  store i32 %a, ptr %s
  store i32 %b, ptr %second
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %p = phi ptr [ %second, %entry ], [ %other, %then ]
  store i32 0, ptr %p
  %x = load i32, ptr %s
  %y = load i32, ptr %second
  %r = add i32 %x, %y
  ret i32 %r
}

define i32 @unknown_length(i64 %n, i32 %a, i32 %b) {
  %s = alloca [2 x i32]
  %second = getelementptr i32, ptr %s, i64 1
  store i32 %a, ptr %s
  store i32 %b, ptr %second
  call void @llvm.memset.p0.i64(ptr %second, i8 0, i64 %n, i1 false)
  %x = load i32, ptr %s
  %y = load i32, ptr %second
  %r = add i32 %x, %y
  ret i32 %r
}

define i1 @not_if_the_choice_is_compared(i1 %c, ptr %other, i32 %a, i32 %b) {
  %s = alloca [2 x i32]
  %second = getelementptr i32, ptr %s, i64 1
  store i32 %a, ptr %s
  store i32 %b, ptr %second
  %p = select i1 %c, ptr %second, ptr %other
  %r = icmp eq ptr %p, %other
  ret i1 %r
}
