; passes: indvars
; The bound may be the greatest number, with the call ending the program in time.

target datalayout = "n8:16:32:64"

define void @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @use(i32 %i)
  %next = add nsw i32 %i, 1
  %go = icmp sle i32 %next, %n
  br i1 %go, label %loop, label %exit
exit:
  ret void
}

declare void @use(i32)
