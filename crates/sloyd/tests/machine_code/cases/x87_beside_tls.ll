; llc: -O2 -relocation-model=pic
; The x87 stack is empty at the call that finds the variable.
@total = thread_local global x86_fp80 0xK0

define x86_fp80 @add(x86_fp80 %x) nounwind {
  %total = load x86_fp80, ptr @total
  %sum = fadd x86_fp80 %x, %total
  ret x86_fp80 %sum
}
