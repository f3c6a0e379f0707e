 .p2align 4
load:
 vmovdqa (%rdi), %xmm0
 vmovq %xmm0, %rax
 vpextrq $1, %xmm0, %rdx
 retq
