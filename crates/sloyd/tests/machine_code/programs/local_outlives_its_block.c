// The frame must stay while a pointer to a local may be followed, or a signal handler overwrites the local.
// prints: 512
#include <signal.h>
#include <stdio.h>

static void handler(int number) {}
__attribute__((noinline)) void fill(volatile long *words) {
    for (int i = 0; i < 512; i++) words[i] = 1;
}

__attribute__((noinline)) long sum(volatile long *words, long count) {
    volatile long own[512];
    if (__builtin_expect(!words, 0)) {
        fill(own);
        words = own;
    }
    long total = 0;
    for (long i = 0; i < count; i++) total += words[i];
    return total;
}

int main(void) {
    signal(SIGTRAP, handler);
    // With the trap flag set, a signal comes after each instruction.
    __asm__ volatile("pushf; orl $0x100, (%%rsp); popf" ::: "memory");
    long total = sum(0, 512);
    __asm__ volatile("pushf; andl $~0x100, (%%rsp); popf" ::: "memory");
    printf("%ld", total);
}
