 .p2align 4
stores:
 movl $0x4030201, (%rdi)
 retq
 .p2align 4
short_comparison:
 movl (%rdi), %eax
 xorl (%rsi), %eax
 movl 2(%rdi), %edi
 xorl 2(%rsi), %edi
 orl %edi, %eax
 seteb %al
 retq
 .p2align 4
tails:
 pushq %rax
 andl $1, %edi
 testb %dil, %dil
 jne .L.2.37
 movl $2, %edi
.L.2.14:
 movl $7, %esi
 callq *report@GOTPCREL(%rip)
 xorl %edi, %edi
 xorl %esi, %esi
 callq *report@GOTPCREL(%rip)
 popq %rcx
 retq
.L.2.37:
 movl $1, %edi
 jmp .L.2.14
