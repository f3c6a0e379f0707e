; passes: licm
; Only the last product is used.
define i32 @f() {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = mul i32 %i, %i
  %next = add i32 %i, 1
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit

exit:
  ret i32 %x
}

declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
