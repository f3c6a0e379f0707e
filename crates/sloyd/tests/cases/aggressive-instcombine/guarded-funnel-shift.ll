; passes: aggressive-instcombine
; The low half had no say for an amount of zero, so it is frozen.
define i32 @f(i32 %a, i32 %b, i32 %n) {
entry:
  %z = icmp eq i32 %n, 0
  br i1 %z, label %join, label %arm

arm:
  %m = sub i32 32, %n
  %l = lshr i32 %b, %m
  %h = shl i32 %a, %n
  %o = or i32 %l, %h
  br label %join

join:
  %r = phi i32 [ %o, %arm ], [ %a, %entry ]
  ret i32 %r
}
