; passes: lcssa
; A marker must name the alloca itself.

define void @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %slot = alloca i32
  %next = add nsw i32 %i, 1
  %go = icmp slt i32 %next, %n
  br i1 %go, label %loop, label %exit
exit:
  call void @llvm.lifetime.end.p0(ptr %slot)
  ret void
}

declare void @llvm.lifetime.end.p0(ptr)
