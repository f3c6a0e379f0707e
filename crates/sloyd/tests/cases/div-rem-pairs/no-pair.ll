; passes: div-rem-pairs
; One pair differs in sign, and of the other neither dominates.
define i32 @f(i32 %x, i32 %y, i1 %c) {
  br i1 %c, label %arm, label %exit

arm:
  %q = udiv i32 %x, %y
  %s = srem i32 %x, %y
  %t = add i32 %q, %s
  ret i32 %t

exit:
  %r = urem i32 %x, %y
  ret i32 %r
}
