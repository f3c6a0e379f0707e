 .p2align 4
big_endian_load:
 movzwl (%rdi), %eax
 rolw $8, %ax
 movzwl %ax, %eax
 retq
 .p2align 4
not_across_a_store:
 movzbl (%rdi), %eax
 movb $0, (%rsi)
 movzbl 1(%rdi), %edi
 shll $8, %edi
 orl %edi, %eax
 retq
 .p2align 4
little_endian_store:
 movw %si, (%rdi)
 retq
 .p2align 4
constants_around_another_store:
 movl %esi, 8(%rdi)
 movl $0x20001, (%rdi)
 retq
