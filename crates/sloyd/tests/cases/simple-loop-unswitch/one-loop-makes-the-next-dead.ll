; passes: simple-loop-unswitch<nontrivial>
; Unswitching the first inner loop leaves the condition of the second unused.
define void @f(ptr %p) {
e:
  br label %o

o:
  %z = phi i32 [0,%e],[%y,%x]
  %b = call i1 @more()
  %n = load i32, ptr %p
  %v = icmp eq i32 %n, 0
  br label %k

k:
  %t = select i1 %b, i32 %z, i32 2
  %u = select i1 %b, i32 3, i32 %t
  call void @use(i32 %u)
  %d = call i1 @more()
  br i1 %d, label %k, label %m

m:
  br label %l

l:
  %s = select i1 %v, i32 1, i32 2
  %c = call i1 @more()
  br i1 %c, label %l, label %x

x:
  %y = phi i32 [%s,%l]
  br label %o
}

declare void @use(i32)
declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
