 .p2align 4
table:
 cmpl $5, %edi
 ja .L.0.63
 movl %edi, %edi
 leaq .L.tmp.4(%rip), %rax
 movslq (%rax,%rdi,4), %rdi
 addq %rax, %rdi
 jmpq *%rdi
.L.0.23:
 movl $0x32, %edi
 jmp act@PLT
.L.0.33:
 movl $0x1e, %edi
 jmp act@PLT
.L.0.43:
 movl $0x14, %edi
 jmp act@PLT
.L.0.53:
 movl $0xa, %edi
 jmp act@PLT
.L.0.63:
 retq
 .p2align 4
bits:
 leal -0x61(%rdi), %ecx
 cmpb $0xe, %cl
 ja .L.1.24
 movl $0x4111, %eax
 btl %ecx, %eax
 jae .L.1.24
 movl $1, %eax
 retq
.L.1.24:
 xorl %eax, %eax
 retq
 .p2align 4
only_dead_computed_jumps:
 retq
 .p2align 4
dominant_case_first:
 cmpl $2, %edi
 jne .L.3.15
 movl $3, %edi
 jmp act@PLT
.L.3.15:
 testl %edi, %edi
 je .L.3.50
 cmpl $1, %edi
 je .L.3.40
 cmpl $9, %edi
 je .L.3.30
 retq
.L.3.30:
 movl $4, %edi
 jmp act@PLT
.L.3.40:
 movl $2, %edi
 jmp act@PLT
.L.3.50:
 movl $1, %edi
 jmp act@PLT
