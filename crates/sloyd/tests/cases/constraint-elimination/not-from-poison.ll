; passes: constraint-elimination
; The minimum may be poison, and then says nothing of i and j.
define i1 @f(i64 %i, i64 %j, i64 %n) {
entry:
  %d = sub nuw i64 %i, %j
  %k = call i64 @llvm.umin.i64(i64 %d, i64 %n)
  %first = icmp ne i64 %n, 3
  %second = icmp ne i64 %n, 5
  %both = and i1 %first, %second
  br i1 %both, label %inside, label %outside

inside:
  %test = icmp uge i64 %i, %j
  ret i1 %test

outside:
  ret i1 false
}
