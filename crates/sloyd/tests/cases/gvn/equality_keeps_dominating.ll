; passes: gvn
; Of two equal values the one that dominates stays, wherever it is written.
define i64 @f(i64 %x, i64 %y) {
entry:
  br label %first

second:
  %late = mul i64 %y, 5
  %same = icmp eq i64 %late, %early
  br i1 %same, label %yes, label %no

first:
  %early = mul i64 %x, 3
  br label %second

yes:
  ret i64 %late

no:
  ret i64 0
}
