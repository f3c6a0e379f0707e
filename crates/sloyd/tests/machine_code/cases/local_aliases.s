 .p2align 4
step:
 # begin inline assembly of function '@step'
 incl .L.tmp.4(%rip)
 # end of inline assembly
 movl .L.tmp.3(%rip), %eax
 retq
 .p2align 2
count:
