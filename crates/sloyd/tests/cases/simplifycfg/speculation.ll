; passes: simplifycfg
define i32 @cheap_arm(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %join
then:
  %y = add i32 %x, 1
  br label %join
join:
  %r = phi i32 [ %y, %then ], [ 0, %entry ]
  ret i32 %r
}

define i32 @drops_an_assumption(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %join
then:
  %y = add i32 %x, 1
  %t = icmp ne i32 %y, 0
  call void @llvm.assume(i1 %t)
  br label %join
join:
  %r = phi i32 [ %y, %then ], [ 0, %entry ]
  ret i32 %r
}

define i32 @dereferenceable_load(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %join
then:
  %y = load i32, ptr @global, !noundef !{}
  br label %join
join:
  %r = phi i32 [ %y, %then ], [ 0, %entry ]
  ret i32 %r
}

@global = external global i32, align 4

define i32 @not_a_load_that_may_trap(i1 %c, ptr %p) {
entry:
  br i1 %c, label %then, label %join
then:
  %y = load i32, ptr %p
  br label %join
join:
  %r = phi i32 [ %y, %then ], [ 0, %entry ]
  ret i32 %r
}

define i32 @not_a_division(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %join
then:
  %y = udiv i32 7, %x
  br label %join
join:
  %r = phi i32 [ %y, %then ], [ 0, %entry ]
  ret i32 %r
}

define i32 @not_a_rare_arm(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %join, !prof !0
then:
  %y = add i32 %x, 1
  br label %join
join:
  %r = phi i32 [ %y, %then ], [ 0, %entry ]
  ret i32 %r
}

define void @store_after_a_store(i1 %c, ptr %p) {
entry:
  store i32 1, ptr %p
  br i1 %c, label %then, label %join
then:
  store i32 2, ptr %p
  br label %join
join:
  ret void
}

define void @not_a_first_store(i1 %c, ptr %p) {
entry:
  %old = load i32, ptr %p
  br i1 %c, label %then, label %join
then:
  store i32 2, ptr %p
  br label %join
join:
  ret void
}

!0 = !{!"branch_weights", i32 1, i32 1000}
