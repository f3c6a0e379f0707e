@near = global i32 0

define void @f() {
  call void asm sideeffect inteldialect "lea rax, [rip + ${0:c}]", "s,~{rax}"(ptr @near)
  ret void
}
