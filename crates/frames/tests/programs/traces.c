// A call on the likely path, so that a copy is on the stack when `deepest` looks at it.
#include <execinfo.h>
#include <stdio.h>

#define KEPT __attribute__((noinline))

KEPT long deepest(long a) {
    void *frames[16];
    return printf("%d frames\n", backtrace(frames, 16)) + a;
}

KEPT __attribute__((cold)) long rare(long a) { return printf("rare %ld\n", a); }

KEPT long middle(long a) {
    long b = deepest(a);
    if (b > 1000) {
        long c = rare(b), d = rare(c), e = rare(d), f = rare(e);
        return rare(f) + b + c + d + e + f;
    }
    return b + 1;
}

int main(int count, char **words) {
    long result = middle(count);
    return printf("%ld\n", result) < 0;
}
