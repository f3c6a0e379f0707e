 .p2align 4
even_odds:
 cmpl %esi, %edi
 cmovll %edx, %edi
 movl %edi, %eax
 retq
 .p2align 4
predictable:
 cmpl %esi, %edi
 jl .L.1.7
.L.1.4:
 movl %edi, %eax
 retq
.L.1.7:
 movl %edx, %edi
 jmp .L.1.4
 .p2align 4
division_for_one_arm:
 testb %dil, %dil
 je .L.2.9
 divsd %xmm1, %xmm0
.L.2.9:
 retq
