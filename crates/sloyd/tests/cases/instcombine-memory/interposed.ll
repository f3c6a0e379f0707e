; passes: instcombine
; Another library's definition may take the place of one that is not dso_local.
@open = constant i32 1
@closed = dso_local constant i32 2

define i32 @sum() {
  %a = load i32, ptr @open
  %b = load i32, ptr @closed
  %r = add i32 %a, %b
  ret i32 %r
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}
