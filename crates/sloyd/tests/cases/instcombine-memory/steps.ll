; passes: instcombine

define ptr @choice_of_indices(i1 %c, ptr %p, i64 %i, i64 %j) {
  %a = getelementptr inbounds nuw i32, ptr %p, i64 %i
  %b = getelementptr inbounds float, ptr %p, i64 %j
  %r = select i1 %c, ptr %a, ptr %b
  ret ptr %r
}

define ptr @strides_differ(i1 %c, ptr %p, i64 %i, i64 %j) {
  %a = getelementptr i32, ptr %p, i64 %i
  %b = getelementptr i16, ptr %p, i64 %j
  %r = select i1 %c, ptr %a, ptr %b
  ret ptr %r
}

define i1 @equal_steps_keep_the_order(ptr %p, ptr %q, i64 %i) {
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  %b = getelementptr inbounds i32, ptr %q, i64 %i
  %r = icmp ugt ptr %a, %b
  ret i1 %r
}

define i1 @one_step_may_wrap(ptr %p, ptr %q, i64 %i) {
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  %b = getelementptr i32, ptr %q, i64 %i
  %r = icmp ugt ptr %a, %b
  ret i1 %r
}
