 .p2align 4
extension_of_a_mask:
 andl $0xf, %edi
 movl %edi, %eax
 retq
 .p2align 4
extension_of_a_sum_that_may_carry:
 movzbl (%rdi), %eax
 incl %eax
 movzbl %al, %eax
 retq
 .p2align 4
one_product_for_quotient_and_remainder:
 movl %edi, %eax
 imulq $0x51eb851f, %rax
 shrq $0x25, %rax
 imull $0x64, %eax, %ecx
 subl %ecx, %edi
 xorl %edi, %eax
 retq
 .p2align 4
invariant_shuffle:
 pshufd $-0xb, %xmm0, %xmm1
 .p2align 4
.L.3.16:
 movups (%rdi), %xmm2
 movaps %xmm0, %xmm3
 pmuludq %xmm2, %xmm3
 pshufd $-0xb, %xmm2, %xmm2
 pmuludq %xmm1, %xmm2
 pshufd $-0x18, %xmm3, %xmm3
 pshufd $-0x18, %xmm2, %xmm2
 punpckldq %xmm2, %xmm3
 movups %xmm3, (%rdi)
 addq $0x10, %rdi
 cmpq %rsi, %rdi
 jne .L.3.16
 retq
