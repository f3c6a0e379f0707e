; passes: constraint-elimination
; i + 2 may be small.
define i1 @f(i64 %i, i64 %j, i64 %n) {
entry:
  %k = add i64 %i, 2
  %first = icmp ult i64 %k, %j
  %second = icmp ult i64 %j, %n
  %both = and i1 %first, %second
  br i1 %both, label %inside, label %outside

inside:
  %test = icmp ult i64 %i, %n
  ret i1 %test

outside:
  ret i1 false
}
