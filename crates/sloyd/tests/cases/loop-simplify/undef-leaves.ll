; passes: loop-simplify
; A branch on undef may as well end the loop.

define void @f() {
entry:
  br label %loop
loop:
  br i1 undef, label %loop, label %exit
exit:
  ret void
}
