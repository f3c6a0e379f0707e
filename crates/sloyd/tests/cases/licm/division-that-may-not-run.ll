; passes: licm
; The call may not return, and the divisor may be zero.
define void @f(i32 %a, i32 %b) {
entry:
  br label %loop

loop:
  call void @anything()
  %x = udiv i32 %a, %b
  call void @use(i32 %x)
  br label %loop
}

declare void @use(i32)
declare void @anything()
