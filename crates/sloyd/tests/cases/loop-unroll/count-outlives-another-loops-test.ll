; passes: loop-unroll<runtime>
; %m is the first loop's count. Its only use goes when the second is unrolled.
define void @f(i32 %n) {
e:
  %m = add i32 %n, -1
  br label %l

l:
  %i = phi i32 [0,%e],[%k,%l]
  %k = add i32 %i, 1
  call void @use(i32 %i)
  %d = icmp eq i32 %k, %n
  br i1 %d, label %b, label %l

b:
  br label %o

o:
  %j = phi i32 [0,%b],[%j1,%o]
  %j1 = add i32 %j, 1
  call void @use(i32 %j)
  %s = add i32 %m, %j1
  %u = sub i32 %s, %m
  %c = icmp eq i32 %u, 2
  br i1 %c, label %x, label %o

x:
  ret void
}

declare void @use(i32)
