; passes: constraint-elimination
; 0 <= i < n
define i1 @f(i64 %i, i64 %j, i64 %n) {
entry:
  %first = icmp sge i64 %i, 0
  %second = icmp slt i64 %i, %n
  %both = and i1 %first, %second
  br i1 %both, label %inside, label %outside

inside:
  %test = icmp ult i64 %i, %n
  ret i1 %test

outside:
  ret i1 false
}
