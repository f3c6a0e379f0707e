; passes: div-rem-pairs
; The division moves up and is no longer exact. What may be undef is frozen.
target triple = "aarch64-unknown-linux-gnu"

define i32 @f(i32 %x, i32 noundef %y, i1 %c) {
  %r = urem i32 %x, %y
  br i1 %c, label %arm, label %exit

arm:
  %q = udiv exact i32 %x, %y
  ret i32 %q

exit:
  ret i32 %r
}
