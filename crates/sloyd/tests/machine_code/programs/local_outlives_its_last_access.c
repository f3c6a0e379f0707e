// The frame must stay while a signal handler or another thread may reach a local, and while a `longjmp` may come back to it.
// prints: 512 512 512
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

static volatile long *volatile shared;
static volatile long total;
static sigjmp_buf back;
volatile int shares = 1;

static long sum(volatile long *words) {
    long sum = 0;
    for (int i = 0; i < 512; i++) sum += words[i];
    return sum;
}

static void add_up(int number) { total = sum(shared); }
static void jump_back(int number) { siglongjmp(back, 1); }

__attribute__((noinline)) void share(volatile long *words, int rings) {
    for (int i = 0; i < 512; i++) words[i] = 1;
    shared = words;
    if (rings) setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20000}, 0);
}

__attribute__((noinline)) long wait_for_sum(void) {
    volatile long own[512];
    if (__builtin_expect(shares, 0)) share(own, 1);
    while (!total) {}
    return total;
}

__attribute__((noinline)) long spin(void) {
    volatile long own[512];
    if (__builtin_expect(shares, 0)) {
        if (sigsetjmp(back, 1)) return sum(own);
        share(own, 1);
    }
    for (;;) {}
}

__attribute__((noinline)) long trap(void) {
    volatile long own[512];
    if (__builtin_expect(shares, 0)) {
        if (sigsetjmp(back, 1)) return sum(own);
        share(own, 0);
    }
    __builtin_trap();
}

int main(void) {
    signal(SIGALRM, add_up);
    printf("%ld", wait_for_sum());
    signal(SIGALRM, jump_back);
    printf(" %ld", spin());
    signal(SIGILL, jump_back);
    printf(" %ld", trap());
}
