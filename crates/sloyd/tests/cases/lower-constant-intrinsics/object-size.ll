; passes: lower-constant-intrinsics
; Six bytes are left of the slot, and nothing is known of the parameter.
define i64 @f(ptr %p) {
  %slot = alloca [8 x i8]
  %inside = getelementptr i8, ptr %slot, i64 2
  %a = call i64 @llvm.objectsize.i64.p0(ptr %inside, i1 false, i1 true, i1 false)
  %b = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  %r = and i64 %a, %b
  ret i64 %r
}
