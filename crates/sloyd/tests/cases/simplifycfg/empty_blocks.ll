; passes: simplifycfg
declare void @f(i32)

define i32 @all_edges_but_one(i32 %x) {
entry:
  switch i32 %x, label %empty [ i32 0, label %a  i32 1, label %end ]
a:
  call void @f(i32 0)
  br label %empty
empty:
  %p = phi i32 [ %x, %entry ], [ 7, %a ]
  br label %end
end:
  %r = phi i32 [ %p, %empty ], [ 9, %entry ]
  ret i32 %r
}

define void @not_a_preheader(i1 %c, i1 %d) {
entry:
  br i1 %c, label %then, label %else
then:
  call void @f(i32 0)
  br label %join
else:
  call void @f(i32 1)
  br label %join
join:
  br label %loop
loop:
  call void @f(i32 2)
  br i1 %d, label %loop, label %end
end:
  ret void
}
