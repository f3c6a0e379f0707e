 .p2align 4
column:
 shlq $2, %rsi
 negq %rdx
 .p2align 4
.L.0.16:
 movl $0, (%rdi)
 addq %rsi, %rdi
 incq %rdx
 jne .L.0.16
 retq
