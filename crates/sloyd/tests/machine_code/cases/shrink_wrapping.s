 .p2align 4
early_exit:
 movl $1, %eax
 cmpl $0xa, %edi
 jl .L.0.21
 pushq %rbx
 movl %edi, %ebx
 callq slow@PLT
 addl %ebx, %eax
 popq %rbx
.L.0.21:
 retq
 .p2align 4
two_prologues:
 cmpl $7, %edi
 je .L.1.17
 cmpl $9, %esi
 je .L.1.11
 retq
.L.1.11:
 pushq %rax
 callq abort@PLT
.L.1.17:
 pushq %rax
 movl $1, %edi
 callq slow@PLT
 callq abort@PLT
