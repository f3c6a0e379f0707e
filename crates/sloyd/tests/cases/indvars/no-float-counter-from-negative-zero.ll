; passes: indvars
; No integer converts to it.

define void @f(ptr %p) {
entry:
  br label %loop
loop:
  %x = phi double [ -0.0, %entry ], [ %next, %loop ]
  store double %x, ptr %p
  %next = fadd double %x, 2.0
  %go = fcmp olt double %next, 100.0
  br i1 %go, label %loop, label %exit
exit:
  ret void
}
