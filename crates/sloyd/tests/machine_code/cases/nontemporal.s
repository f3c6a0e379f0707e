 .p2align 4
plain:
 movntil %edi, (%rsi)
 retq
 .p2align 4
released:
 movl %edi, (%rsi)
 retq
