; passes: sroa
; What the last iteration copied may be poison, and must not stand for uninitialized bytes.
define void @f(ptr %p, ptr %q) {
e:
  %a = alloca [16 x i8]
  br label %l

l:
  call void @llvm.lifetime.start.p0(ptr %a)
  %c = call i1 @more()
  br i1 %c, label %u, label %t

u:
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %p, i64 16, i1 false)
  br label %t

t:
  %v = load i32, ptr %a
  call void @use(i32 %v)
  call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr %a, i64 16, i1 false)
  call void @llvm.lifetime.end.p0(ptr %a)
  br label %l
}

declare void @use(i32)
declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
