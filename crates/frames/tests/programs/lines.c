// The test sets breakpoints by the numbers of these lines.
#include <stdio.h>

__attribute__((noinline)) long slow(long x) { return printf("slow %ld\n", x); }

__attribute__((noinline)) long often(long n, long *p) {
    long a = *p;
    if (__builtin_expect(n >= 0, 1))
        return a;
    a += slow(n);
    a += slow(a + n);
    return a + *p;
}

long (*volatile indirect)(long, long *) = often;

int main(int count, char **words) {
    long x = 7;
    long sum = indirect(count, &x);
    sum += often(count, &x);
    sum += often(-count, &x);
    return printf("sum %ld\n", sum) < 0;
}
