; passes: licm
; Without reassoc, the order of the additions is the program's.
define void @f(float %a, float %b, ptr %p) {
entry:
  br label %loop

loop:
  %i = phi float [ 0.0, %entry ], [ %y, %loop ]
  %x = fadd float %i, %a
  %y = fadd float %x, %b
  store volatile float %y, ptr %p
  br label %loop
}
