 .p2align 4
second_alternative:
 movq %rdi, -0x18(%rsp)
 movq %rsi, -0x10(%rsp)
 # begin inline assembly of function '@second_alternative'
 # -24(%rsp)
 # end of inline assembly
 retq
 .p2align 4
unsigned_port:
 movl %edi, %eax
 # begin inline assembly of function '@unsigned_port'
 outb %al, $128               
 # end of inline assembly
 retq
 .p2align 4
under_the_top:
 movq %xmm1, -0x28(%rsp)
 fldl -0x28(%rsp)
 movq %xmm0, -0x28(%rsp)
 fldl -0x28(%rsp)
 # begin inline assembly of function '@under_the_top'
 fadd %st(1), %st(0)
 # end of inline assembly
 fstpl -0x28(%rsp)
 movsd -0x28(%rsp), %xmm0
 fstp %st(0)
 retq
