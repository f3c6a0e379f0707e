; llc: -O2 -relocation-model=pic
; In a shared library, code reaches what is dso_local through a local alias: also an alias, and an operand of assembly.
@count = dso_local global i32 1
@other_name = dso_local alias i32, ptr @count

define i32 @step() nounwind {
  call void asm sideeffect "incl $0", "*m"(ptr elementtype(i32) @count)
  %count = load i32, ptr @other_name
  ret i32 %count
}
