// `2b` and `3b` are the nearest labels before them, although another statement defines those.
// prints: 2 3
#include <stdio.h>

int main(void) {
    int first, second;
    __asm__ volatile("2: nop; nop; 3:");
    __asm__ volatile("movl $3b - 2b, %0" : "=a"(first));
    __asm__ volatile("2: nop; nop; nop; 3:");
    __asm__ volatile("movl $3b - 2b, %0" : "=a"(second));
    printf("%d %d", first, second);
}
