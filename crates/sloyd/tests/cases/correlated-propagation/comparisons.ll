; passes: correlated-propagation
define i1 @decided(i32 %x, i32 %y) {
entry:
  %t = icmp ult i32 %x, 10
  br i1 %t, label %then, label %else
then:
  %r = icmp ult i32 %x, 20
  ret i1 %r
else:
  ret i1 0
}

define i1 @made_unsigned(i32 %x, i32 %y) {
entry:
  %t = icmp ult i32 %x, 10
  br i1 %t, label %then, label %else
then:
  %r = icmp slt i32 %x, 5
  ret i1 %r
else:
  ret i1 0
}

define i1 @through_an_offset(i32 %x, i32 %y) {
entry:
  %d = add i32 %x, -5
  %t = icmp ult i32 %d, 3
  br i1 %t, label %then, label %else
then:
  %r = icmp eq i32 %x, 4
  ret i1 %r
else:
  ret i1 0
}

define i1 @by_the_range_of_a_bound(i32 %x, i32 %y) {
entry:
  %n = and i32 %y, 15
  %t = icmp ult i32 %x, %n
  br i1 %t, label %then, label %else
then:
  %r = icmp ult i32 %x, 15
  ret i1 %r
else:
  ret i1 0
}

define i1 @not_by_one_of_two_tests(i32 %x, i32 %y) {
entry:
  %a = icmp ult i32 %x, 10
  %b = icmp ult i32 %y, 10
  %t = or i1 %a, %b
  br i1 %t, label %then, label %else
then:
  %r = icmp ult i32 %x, 20
  ret i1 %r
else:
  ret i1 0
}

define i1 @through_a_phi(i32 %x) {
entry:
  %t = icmp ult i32 %x, 10
  br i1 %t, label %then, label %join
then:
  %y = add i32 %x, 1
  br label %join
join:
  %z = phi i32 [ %y, %then ], [ 0, %entry ]
  %r = icmp ule i32 %z, 10
  ret i1 %r
}

define i1 @not_through_undef(i32 %x) {
entry:
  %t = icmp ult i32 %x, 10
  br i1 %t, label %then, label %join
then:
  %y = add i32 %x, 1
  br label %join
join:
  %z = phi i32 [ %y, %then ], [ undef, %entry ]
  %r = icmp ule i32 %z, 10
  ret i1 %r
}
