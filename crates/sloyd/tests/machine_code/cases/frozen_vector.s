 .p2align 4
widened:
 pushq %rbx
 subq $0x20, %rsp
 movq %rsi, %rbx
 vmovups %ymm0, (%rsp)
 vmovups %ymm0, (%rdi)
 vzeroupper
 callq other@PLT
 vmovups (%rsp), %ymm0
 vmovups %ymm0, (%rbx)
 vzeroupper
 addq $0x20, %rsp
 popq %rbx
 retq
