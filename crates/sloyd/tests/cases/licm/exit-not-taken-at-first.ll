; passes: licm
; The first iteration is bound to come to the load.
define void @f(ptr %p, ptr noalias %out) {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %stays = icmp ult i32 %i, 9
  br i1 %stays, label %body, label %exit

body:
  %v = load i32, ptr %p
  %next = add i32 %i, %v
  br label %loop

exit:
  ret void
}
