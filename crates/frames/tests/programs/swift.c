// The fourth result comes back in r8, which is just where printf takes it.
#include <stdio.h>

long triple(long a) { return a * 3; }
long (*volatile slow)(long) = triple;

struct four { long a, b, c, d; };

__attribute__((noinline, swiftcall)) struct four make(long a, long b, long c) {
    long d = b * c;
    if (__builtin_expect(a < 0, 0)) {
        b += slow(a);
        c += slow(b);
    }
    return (struct four){a, b, c, d};
}

int main(int count) {
    struct four result = make(count, 20, 300);
    printf("%ld %ld %ld %ld %ld", result.a, result.b, result.c, result.d, 0L);
}
