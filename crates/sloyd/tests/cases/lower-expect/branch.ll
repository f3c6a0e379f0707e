; passes: lower-expect
; The hint becomes weights.
define i32 @f(i1 %c) {
  %hinted = call i1 @llvm.expect.i1(i1 %c, i1 false)
  br i1 %hinted, label %rare, label %usual

rare:
  ret i32 1

usual:
  ret i32 0
}
