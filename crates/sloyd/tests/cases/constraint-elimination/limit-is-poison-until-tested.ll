; passes: constraint-elimination
; With %y = 255 the limit is poison, and the loop is left before it tests that.
define i1 @f(i8 %x, i8 %y) {
e:
  %s = add nuw i8 %y, 1
  %lim = call i8 @llvm.umax.i8(i8 %x, i8 %s)
  br label %l

l:
  %i = phi i8 [%y,%e],[%k,%t]
  %q = icmp ult i8 %i, -1
  br i1 %q, label %t, label %r

t:
  call void @anything()
  %k = add i8 %i, 1
  %c = icmp ult i8 %k, %lim
  br i1 %c, label %l, label %r

r:
  ret i1 %q
}

declare void @anything()
