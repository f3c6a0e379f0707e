; passes: bdce
; Only the low byte of the sum leaves the loop.
define i8 @f(i32 %a) {
entry:
  br label %loop

loop:
  %s = phi i32 [ 0, %entry ], [ %m, %loop ]
  %n = add i32 %s, %a
  %m = and i32 %n, 65535
  %c = call i1 @more()
  br i1 %c, label %loop, label %exit

exit:
  %t = trunc i32 %m to i8
  ret i8 %t
}

declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
