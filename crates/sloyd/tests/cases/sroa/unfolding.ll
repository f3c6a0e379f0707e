; passes: sroa
define i32 @chosen_index(i1 %c, i32 %a, i32 %b) {
  %s = alloca [2 x i32]
  %second = getelementptr i32, ptr %s, i64 1
  store i32 %a, ptr %s
  store i32 %b, ptr %second
  %i = select i1 %c, i64 0, i64 1
  %p = getelementptr i32, ptr %s, i64 %i
  %r = load i32, ptr %p
  ret i32 %r
}

define i32 @index_from_a_phi(i1 %c, i32 %a, i32 %b) {
entry:
  %s = alloca [2 x i32]
  %second = getelementptr i32, ptr %s, i64 1
  store i32 %a, ptr %s
  store i32 %b, ptr %second
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %i = phi i64 [ 0, %entry ], [ 1, %then ]
  %p = getelementptr i32, ptr %s, i64 %i
  %r = load i32, ptr %p
  ret i32 %r
}

define i32 @not_any_index(i64 %i, i32 %a, i32 %b) {
  %s = alloca [2 x i32]
  %second = getelementptr i32, ptr %s, i64 1
  store i32 %a, ptr %s
  store i32 %b, ptr %second
  %p = getelementptr i32, ptr %s, i64 %i
  %r = load i32, ptr %p
  ret i32 %r
}

define i32 @not_round_a_loop(i32 %a, i32 %b) {
entry:
  %s = alloca [2 x i32]
  %second = getelementptr i32, ptr %s, i64 1
  store i32 %a, ptr %s
  store i32 %b, ptr %second
  br label %loop
loop:
  %p = phi ptr [ %s, %entry ], [ %next, %loop ]
  %r = load i32, ptr %p
  %next = getelementptr i32, ptr %p, i64 1
  %t = icmp eq i32 %r, 0
  br i1 %t, label %loop, label %end
end:
  ret i32 %r
}
