; passes: lower-invoke
declare void @g()
define ptr addrspace(1) @f(ptr addrspace(1) %o) gc "statepoint-example" personality ptr @g {
  %t = invoke token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @g, i32 0, i32 0, i32 0, i32 0) ["gc-live"(ptr addrspace(1) %o)] to label %n unwind label %p
n:
  ret ptr addrspace(1) null
p:
  %l = landingpad token cleanup
  %r = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %l, i32 0, i32 0)
  ret ptr addrspace(1) %r
}
