; passes: constraint-elimination
; i is below another number, so i + 1 needs no flag.
define i1 @f(i64 %i, i64 %j, i64 %n) {
entry:
  %k = add i64 %i, 1
  %first = icmp ult i64 %i, %j
  %second = icmp ult i64 %j, %n
  %both = and i1 %first, %second
  br i1 %both, label %inside, label %outside

inside:
  %test = icmp ult i64 %k, %n
  ret i1 %test

outside:
  ret i1 false
}
