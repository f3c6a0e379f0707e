; Hints go, with what only they used.
define i64 @f(ptr %p, i64 %n) {
  %slot = alloca i64
  call void @llvm.lifetime.start(ptr %slot)
  %is_small = icmp ult i64 %n, 100
  call void @llvm.assume(i1 %is_small) ["align"(ptr %p, i128 8)]
  %likely = call i64 @llvm.expect(i64 %n, i64 0)
  %size = call i64 @llvm.objectsize.i64(ptr %p, i1 false, i1 true, i1 false)
  %is_known = call i1 @llvm.is.constant(i64 %n)
  %r = select i1 %is_known, i64 %size, i64 %likely
  call void @llvm.lifetime.end(ptr %slot)
  ret i64 %r
}
