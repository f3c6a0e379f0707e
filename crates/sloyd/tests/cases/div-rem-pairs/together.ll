; passes: div-rem-pairs
; One x86 instruction gives both.
target datalayout = "n8:16:32:64"
target triple = "x86_64-unknown-linux-gnu"

define i32 @f(i32 %x, i32 %y, i1 %c) {
  %q = sdiv i32 %x, %y
  br i1 %c, label %arm, label %exit

arm:
  %r = srem i32 %x, %y
  ret i32 %r

exit:
  ret i32 %q
}
