 .p2align 4
checked:
 addq %rsi, %rdi
 jb .L.0.9
 movq %rdi, %rax
 retq
.L.0.9:
 pushq %rax
 callq fail@PLT
 .p2align 4
zero_keeps_the_flags:
 cmpl %esi, %edi
 movl $0, %eax
 cmovll %edi, %eax
 retq
 .p2align 4
difference_is_the_comparison:
 movl %edi, %eax
 subl %esi, %eax
 cmovll %edx, %eax
 retq
 .p2align 4
last_reference:
 lock subq $1, (%rdi)
 jne .L.3.10
 movb $0, (%rdi)
.L.3.10:
 retq
 .p2align 4
count_in_memory:
 subl $1, (%rdi)
 jg .L.4.8
 movb $7, (%rdi)
.L.4.8:
 retq
