; passes: licm
; Nothing before the loop can free the object.
define void @f(ptr align 4 dereferenceable(4) %p, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @may_throw()
  %x = load i32, ptr %p
  call void @use(i32 %x) memory(none)
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  call void @anything()
  ret void
}

declare void @use(i32)
declare void @anything()
declare void @may_throw() memory(none)
