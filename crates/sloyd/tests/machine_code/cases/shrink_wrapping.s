 .p2align 4
early_exit:
 movl $1, %eax
 cmpl $0xa, %edi
 jl .L.0.23
 pushq %rbx
 movl %edi, %ebx
 movl %ebx, %edi
 callq slow@PLT
 addl %ebx, %eax
 popq %rbx
.L.0.23:
 retq
