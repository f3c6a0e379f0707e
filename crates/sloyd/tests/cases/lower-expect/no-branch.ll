; passes: lower-expect
; The hint goes all the same.
define i64 @f(i64 %x) {
  %hinted = call i64 @llvm.expect.i64(i64 %x, i64 0)
  ret i64 %hinted
}
