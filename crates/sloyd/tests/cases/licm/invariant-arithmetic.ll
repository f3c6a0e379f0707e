; passes: licm
; The product does not change.
define void @f(i32 %a, i32 %b) {
entry:
  br label %loop

loop:
  %x = mul i32 %a, %b
  call void @use(i32 %x)
  br label %loop
}

declare void @use(i32)
