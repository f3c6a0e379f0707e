// Indirect jumps whose targets are all reached by falling through as well, so that a missed one leaves no trace.
#include <stdio.h>

long triple(long a) { return a * 3; }
long (*volatile slow)(long) = triple;

// In the large code model, its table has 64-bit distances.
__attribute__((noinline)) long falls(unsigned k, long a, long b, long c, long d) {
    if (__builtin_expect(a < 0, 0)) {
        b += slow(a);
        c += slow(b);
        d += slow(c);
    }
    switch (k) {
    case 0: c = a * 3 + b; d = a * a;
    case 1: a = a * 5 + c;
    case 2: a = a * 7 + d;
    case 3: a = a * 11 + b;
    case 4: a = a * 13 + c;
    case 5: a = a * 17 + d;
    }
    return a;
}

__attribute__((noinline)) long differences(unsigned k, long a, long b, long c, long d) {
    static const int distances[] = {&&first - &&first, &&second - &&first};
    static void *const addresses[] = {&&before, &&after};
    if (__builtin_expect(a < 0, 0)) {
        b += slow(a);
        c += slow(b);
        d += slow(c);
    }
    goto *(k > 5 ? addresses[k & 1] : &&first + distances[k]);
before:
    c = a * 3 + b;
    d = a * a;
first:
    a = a * 7 + d;
second:
    return a * 13 + c + d;
after:
    return b;
}

int main(void) {
    for (unsigned k = 0; k < 7; k++) printf("%ld ", falls(k, 1, 2, 3, 4));
    for (unsigned k = 0; k < 2; k++) printf("%ld ", differences(k, 1, 2, 3, 4));
}
