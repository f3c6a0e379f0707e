; passes: jump-threading
declare void @f(i32)

define void @constant(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %else
then:
  call void @f(i32 0)
  br label %join
else:
  call void @f(i32 1)
  br label %join
join:
  %p = phi i32 [ 3, %then ], [ %x, %else ]
  %t = icmp ult i32 %p, 8
  br i1 %t, label %yes, label %end
yes:
  call void @f(i32 2)
  br label %end
end:
  ret void
}

define void @range(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %else
then:
  %low = and i32 %x, 7
  br label %join
else:
  call void @f(i32 1)
  br label %join
join:
  %p = phi i32 [ %low, %then ], [ %x, %else ]
  %t = icmp ult i32 %p, 8
  br i1 %t, label %yes, label %end
yes:
  call void @f(i32 2)
  br label %end
end:
  ret void
}

define void @not_a_large_block(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %else
then:
  call void @f(i32 0)
  br label %join
else:
  call void @f(i32 1)
  br label %join
join:
  %p = phi i32 [ 3, %then ], [ %x, %else ]
  call void @f(i32 3)
  call void @f(i32 4)
  %t = icmp ult i32 %p, 8
  br i1 %t, label %yes, label %end
yes:
  call void @f(i32 2)
  br label %end
end:
  ret void
}

define void @not_a_convergent_call(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %else
then:
  call void @f(i32 0)
  br label %join
else:
  call void @f(i32 1)
  br label %join
join:
  %p = phi i32 [ 3, %then ], [ %x, %else ]
  call void @f(i32 3) convergent
  %t = icmp ult i32 %p, 8
  br i1 %t, label %yes, label %end
yes:
  call void @f(i32 2)
  br label %end
end:
  ret void
}

define void @not_a_loop_header(i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %t = icmp ult i32 %i, 8
  br i1 %t, label %body, label %end
body:
  %next = add i32 %i, %n
  br label %head
end:
  ret void
}
