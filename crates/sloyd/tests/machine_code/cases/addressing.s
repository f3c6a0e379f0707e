 .p2align 4
field:
 addl 0xc(%rdi,%rsi,4), %edx
 movl %edx, %eax
 retq
 .p2align 4
in_place:
 subq %rsi, (%rdi)
 retq
 .p2align 4
not_past_a_store:
 movl (%rdi), %edi
 movl $0, (%rsi)
 xorl %edi, %edx
 movl %edx, %eax
 retq
