// Only the second return from setjmp reads what is stored in `stage`.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

jmp_buf buffer;
long answer = 42;
volatile long *volatile good = &answer, *volatile bad;

void recover(int number) { longjmp(buffer, 1); }

__attribute__((noinline)) long slow(long a) {
    asm volatile("" ::: "memory", "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
    return a * 3;
}

__attribute__((noinline)) long progress(long unused) {
    volatile long stage = 0;
    if (setjmp(buffer)) return stage;
    stage = (long)good;
    long a = *good;
    stage = a;
    long b = *bad;
    stage = b;
    if (__builtin_expect(a < 0, 0)) {
        b += slow(a);
        a += slow(b);
        return a * b + slow(a);
    }
    return a + b;
}

int main(void) {
    signal(SIGSEGV, recover);
    printf("%ld", progress(1));
}
