; passes: licm
; The address leaves its object on the way, and so is poison where the load does not run.
define void @f(ptr dereferenceable(8) align 4 %p, i1 %never) nofree nosync {
entry:
  %far = getelementptr inbounds i8, ptr %p, i64 1000
  %back = getelementptr inbounds i8, ptr %far, i64 -996
  br label %loop

loop:
  br i1 %never, label %then, label %latch

then:
  %v = load i32, ptr %back, align 4
  call void @quiet_use(i32 %v)
  br label %latch

latch:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit

exit:
  ret void
}

declare void @quiet_use(i32) nounwind willreturn memory(inaccessiblemem: readwrite)

declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
