; passes: loop-sink
; The memory is invariant only while it is there.
define void @f(ptr %p) !prof !0 {
e:
  %v = load i32, ptr %p, !invariant.load !2
  br label %l

l:
  call void @free(ptr %p)
  %c = call i1 @more()
  br i1 %c, label %u, label %t, !prof !1

u:
  call void @use(i32 %v)
  br label %t

t:
  %d = call i1 @more()
  br i1 %d, label %x, label %l, !prof !3

x:
  ret void
}

!0 = !{!"function_entry_count", i64 100}
!1 = !{!"branch_weights", i32 1, i32 2000}
!2 = !{}
!3 = !{!"branch_weights", i32 1, i32 1}

declare void @use(i32)
declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @free(ptr)
