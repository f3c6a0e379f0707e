; passes: lcssa
; A token cannot pass a phi.

define void @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %t = call token @llvm.call.preallocated.setup(i32 0)
  %next = add nsw i32 %i, 1
  %go = icmp slt i32 %next, %n
  br i1 %go, label %loop, label %exit
exit:
  call void @llvm.call.preallocated.teardown(token %t)
  ret void
}

declare token @llvm.call.preallocated.setup(i32)
declare void @llvm.call.preallocated.teardown(token)
