; passes: indvars
; A counter below nine does not overflow.

define void @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %pair = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %i, i32 1)
  %o = extractvalue { i32, i1 } %pair, 1
  %x = zext i1 %o to i32
  call void @use(i32 %x)
  %next = extractvalue { i32, i1 } %pair, 0
  %go = icmp slt i32 %next, 9
  br i1 %go, label %loop, label %exit
exit:
  ret void
}

declare void @use(i32)
