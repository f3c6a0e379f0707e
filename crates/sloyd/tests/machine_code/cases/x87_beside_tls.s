 .p2align 4
add:
 subq $0x28, %rsp
 movq 0x30(%rsp), %xmm0
 pinsrw $4, 0x38(%rsp), %xmm0
 movups %xmm0, (%rsp)
 leaq total@TLSGD(%rip), %rdi
 callq __tls_get_addr@PLT
 fldt (%rsp)
 fldt (%rax)
 faddp
 addq $0x28, %rsp
 retq
 .p2align 4
total:
