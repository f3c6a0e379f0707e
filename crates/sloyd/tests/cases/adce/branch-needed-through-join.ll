; passes: adce
; The call is control dependent on the first branch too.

define void @f(i1 %c, i1 %d) {
entry:
  br i1 %c, label %arm, label %call
arm:
  br i1 %d, label %exit, label %call
call:
  call void @use(i32 0)
  br label %exit
exit:
  ret void
}

declare void @use(i32)
