; passes: constraint-elimination
; The two uses of %b may differ unless it is noundef, and then the difference would wrap.
define i8 @maybe_undef(i8 %a, i8 %b) {
entry:
  br label %next
next:
  %greater = call i8 @llvm.umax.i8(i8 %a, i8 %b)
  %difference = call i8 @llvm.usub.sat.i8(i8 %greater, i8 %b)
  ret i8 %difference
}

define i8 @definite(i8 noundef %a, i8 noundef %b) {
entry:
  br label %next
next:
  %greater = call i8 @llvm.umax.i8(i8 %a, i8 %b)
  %difference = call i8 @llvm.usub.sat.i8(i8 %greater, i8 %b)
  ret i8 %difference
}
