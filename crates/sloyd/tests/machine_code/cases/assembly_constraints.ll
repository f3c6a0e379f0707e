define void @second_alternative(i128 %wide) {
  call void asm sideeffect "# $0", "r|m"(i128 %wide)
  ret void
}

define void @unsigned_port(i8 %byte) {
  call void asm sideeffect "outb $0, $1 // to the port", "{ax},N{dx}"(i8 %byte, i8 128)
  ret void
}

define double @under_the_top(double %a, double %b) {
  %sum = call double asm "fadd $2, $0", "={st},0,f"(double %a, double %b)
  ret double %sum
}
