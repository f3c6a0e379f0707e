; What follows an expansion's loop moves after it, but for a static alloca. The phi learns of the new predecessor.
define i32 @f(ptr %p, i32 %x, i1 %c) {
entry:
  %old = atomicrmw nand ptr %p, i32 %x seq_cst
  %slot = alloca i32
  store i32 %old, ptr %slot
  atomicrmw or ptr %p, i32 %x monotonic
  br i1 %c, label %other, label %exit
other:
  br label %exit
exit:
  %r = phi i32 [%old, %entry], [0, %other]
  ret i32 %r
}

; Code that cannot be reached may use itself.
define i24 @unreachable_cycle(i24 %x) {
  ret i24 %x
dead:
  %y = add i24 %y, 1
  br label %dead
}
