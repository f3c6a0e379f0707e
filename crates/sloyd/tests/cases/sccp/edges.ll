; passes: sccp
declare void @f(i32)

define void @infeasible_cases(i8 range(i8 0, 2) %x) {
entry:
  switch i8 %x, label %other [ i8 0, label %a  i8 1, label %b  i8 5, label %end ]
a:
  call void @f(i32 0)
  br label %end
b:
  call void @f(i32 1)
  br label %end
other:
  call void @f(i32 2)
  br label %end
end:
  ret void
}

define i32 @phi_of_one_edge(i32 %x, i32 %y) {
entry:
  br i1 true, label %join, label %else
else:
  br label %join
join:
  %r = phi i32 [ %x, %entry ], [ %y, %else ]
  ret i32 %r
}
