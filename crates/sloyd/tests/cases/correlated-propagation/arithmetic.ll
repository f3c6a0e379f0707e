; passes: correlated-propagation
define i32 @signed_division(i32 %x, i32 %y) {
entry:
  %t = icmp ult i32 %x, 10
  br i1 %t, label %then, label %else
then:
  %r = sdiv i32 %x, 3
  ret i32 %r
else:
  ret i32 0
}

define i32 @narrow_division(i32 %x, i32 %y) {
entry:
  %t = icmp ult i32 %x, 10
  br i1 %t, label %then, label %else
then:
  %r = udiv i32 %x, 3
  ret i32 %r
else:
  ret i32 0
}

define i32 @small_remainder(i32 %x, i32 %y) {
entry:
  %t = icmp ult i32 %x, 10
  br i1 %t, label %then, label %else
then:
  %r = urem i32 %x, 10
  ret i32 %r
else:
  ret i32 0
}

define i32 @minimum(i32 %x, i32 %y) {
entry:
  %t = icmp ult i32 %x, 10
  br i1 %t, label %then, label %else
then:
  %r = call i32 @llvm.umin.i32(i32 %x, i32 9)
  ret i32 %r
else:
  ret i32 0
}

define i64 @extension(i32 %x, i32 %y) {
entry:
  %t = icmp ult i32 %x, 10
  br i1 %t, label %then, label %else
then:
  %r = sext i32 %x to i64
  ret i64 %r
else:
  ret i64 0
}

define i32 @not_if_it_may_be_negative(i32 %x, i32 %y) {
entry:
  %t = icmp slt i32 %x, 10
  br i1 %t, label %then, label %else
then:
  %r = sdiv i32 %x, 3
  ret i32 %r
else:
  ret i32 0
}
