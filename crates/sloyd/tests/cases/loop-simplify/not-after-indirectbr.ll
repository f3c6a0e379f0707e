; passes: loop-simplify
; Its edge cannot be led elsewhere.

define void @f(ptr %to) {
entry:
  indirectbr ptr %to, [label %loop, label %exit]
loop:
  br label %loop
exit:
  ret void
}
