 .p2align 4
shared:
 subq $0x48, %rsp
 movq %rsp, %rdi
 callq use@PLT
 movq %rsp, %rdi
 callq use@PLT
 addq $0x48, %rsp
 retq
 .p2align 4
guarded:
 subq $0x48, %rsp
 movq %fs:0x28, %rax
 movq %rax, 0x38(%rsp)
 movq %rsp, %rdi
 callq use@PLT
 leaq 0x28(%rsp), %rdi
 callq use@PLT
 movq %fs:0x28, %rax
 movq 0x38(%rsp), %rcx
 cmpq %rcx, %rax
 jne .L.1.60
 addq $0x48, %rsp
 retq
.L.1.60:
 callq __stack_chk_fail@PLT
