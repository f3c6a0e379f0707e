; passes: instcombine

; What the assumption says of %sum holds for %after, and not for %before, since @stop may not return.
define i1 @assumption_between(i8 %x, i8 %y) {
  %sum = add i8 %x, %y
  %before = icmp slt i8 %sum, 0
  call void @stop(i1 %before)
  %small = icmp ult i8 %sum, 16
  call void @llvm.assume(i1 %small)
  %high = lshr i8 %sum, 6
  %after = icmp eq i8 %high, 0
  ret i1 %after
}

; What the branch says of %sum holds in one arm only.
define i8 @other_block(i8 %x, i8 %y) {
entry:
  %sum = add i8 %x, %y
  %small = icmp ult i8 %sum, 16
  br i1 %small, label %then, label %else

then:
  %none = lshr i8 %sum, 4
  call void @use(i8 %none)
  ret i8 0

else:
  %some = lshr i8 %sum, 4
  call void @use(i8 %some)
  ret i8 1
}

declare void @stop(i1)
declare void @use(i8)
