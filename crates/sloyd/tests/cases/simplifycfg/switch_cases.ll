; passes: simplifycfg
declare void @f(i32)

define void @dead_by_bits(i8 %x) {
entry:
  %y = and i8 %x, 6
  switch i8 %y, label %other [ i8 1, label %a  i8 2, label %b ]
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

define void @default_dead_by_range(i8 %x) {
entry:
  %t = icmp ult i8 %x, 2
  call void @llvm.assume(i1 %t)
  switch i8 %x, label %other [ i8 0, label %a  i8 1, label %b ]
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

define void @on_a_select(i1 %c) {
entry:
  %y = select i1 %c, i8 1, i8 2
  switch i8 %y, label %other [ i8 1, label %a  i8 2, label %b ]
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

define i32 @duplicate_arms(i8 %x, i32 %u, i32 %v, i32 %w) {
entry:
  switch i8 %x, label %end [ i8 0, label %a  i8 1, label %b  i8 2, label %c ]
a:
  br label %end
b:
  br label %end
c:
  br label %end
end:
  %r = phi i32 [ %u, %entry ], [ %v, %a ], [ %w, %b ], [ %v, %c ]
  ret i32 %r
}
