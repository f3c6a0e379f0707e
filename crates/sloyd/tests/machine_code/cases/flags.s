 .p2align 4
checked:
 addq %rsi, %rdi
 jb .L.0.9
 movq %rdi, %rax
 retq
.L.0.9:
 pushq %rax
 callq fail@PLT
 .p2align 4
zero_keeps_the_flags:
 cmpl %esi, %edi
 movl $0, %eax
 cmovll %edi, %eax
 retq
