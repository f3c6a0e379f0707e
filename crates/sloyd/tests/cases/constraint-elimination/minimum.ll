; passes: constraint-elimination
; Below a minimum is below both.
define i1 @f(i64 %i, i64 %j, i64 %n) {
entry:
  %k = call i64 @llvm.umin.i64(i64 %j, i64 %n)
  %first = icmp ult i64 %i, %k
  %second = icmp ne i64 %j, 5
  %both = and i1 %first, %second
  br i1 %both, label %inside, label %outside

inside:
  %test = icmp ult i64 %i, %n
  ret i1 %test

outside:
  ret i1 false
}
