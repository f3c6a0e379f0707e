; passes: loop-idiom
; A call without a funclet bundle would be undefined here.
target triple = "x86_64-pc-windows-msvc"

define void @f(ptr %p, ptr %o) personality ptr @__CxxFrameHandler3 {
s:
  invoke void @anything() to label %r unwind label %e

r:
  ret void

e:
  %pad = cleanuppad within none []
  br label %l

l:
  %i = phi i64 [0,%e],[%k,%l]
  %q = getelementptr i8, ptr %p, i64 %i
  %v = load i8, ptr %q
  %k = add i64 %i, 1
  %c = icmp eq i8 %v, 0
  br i1 %c, label %x, label %l

x:
  store i64 %i, ptr %o
  cleanupret from %pad unwind to caller
}

declare void @anything()
declare i32 @__CxxFrameHandler3(...)
