; passes: correlated-propagation
declare void @f(i32)

define void @dead_case(i32 %x) {
entry:
  %t = icmp ult i32 %x, 10
  br i1 %t, label %then, label %end
then:
  switch i32 %x, label %end [ i32 1, label %a  i32 2, label %a  i32 20, label %b ]
a:
  call void @f(i32 0)
  br label %end
b:
  call void @f(i32 1)
  br label %end
end:
  ret void
}

define i32 @constant_on_an_edge(i32 %x, i32 %y) {
entry:
  %t = icmp eq i32 %x, 3
  br i1 %t, label %join, label %else
else:
  br label %join
join:
  %r = phi i32 [ %x, %entry ], [ %y, %else ]
  ret i32 %r
}

define ptr @not_a_pointer(ptr %x, ptr %y) {
entry:
  %t = icmp eq ptr %x, @f
  br i1 %t, label %join, label %else
else:
  br label %join
join:
  %r = phi ptr [ %x, %entry ], [ %y, %else ]
  ret ptr %r
}
