; passes: indvars
; The first exit always comes first.

define i1 @f(i32 %n, i32 %length) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %go = icmp ult i32 %i, 9
  br i1 %go, label %check, label %done
check:
  %next = add i32 %i, 1
  %ok = icmp ult i32 %i, 20
  br i1 %ok, label %latch, label %failed
latch:
  call void @use(i32 %i)
  br label %loop
done:
  ret i1 true
failed:
  ret i1 false
}

declare void @use(i32)
