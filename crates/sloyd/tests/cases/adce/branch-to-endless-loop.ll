; passes: adce
; One way never returns.

define void @f(i1 %c) {
entry:
  br i1 %c, label %spin, label %exit
spin:
  br label %spin
exit:
  ret void
}
