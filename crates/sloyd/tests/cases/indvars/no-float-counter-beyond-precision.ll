; passes: indvars
; It sticks at two to the 24th.

define void @f(ptr %p) {
entry:
  br label %loop
loop:
  %x = phi float [ 0.0, %entry ], [ %next, %loop ]
  store float %x, ptr %p
  %next = fadd float %x, 1.0
  %go = fcmp olt float %next, 20000000.0
  br i1 %go, label %loop, label %exit
exit:
  ret void
}
