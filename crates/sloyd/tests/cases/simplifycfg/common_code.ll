; passes: simplifycfg<hoist-common-insts;sink-common-insts>
declare void @f(i32)

declare void @g(i32, i32)

define void @hoists_and_sinks(i1 %c) {
entry:
  br i1 %c, label %then, label %else
then:
  call void @f(i32 0)
  call void @f(i32 1)
  br label %join
else:
  call void @f(i32 0)
  call void @f(i32 2)
  br label %join
join:
  ret void
}

define void @not_for_two_new_phis(i1 %c) {
entry:
  br i1 %c, label %then, label %else
then:
  call void @g(i32 0, i32 1)
  br label %join
else:
  call void @g(i32 2, i32 3)
  br label %join
join:
  ret void
}
