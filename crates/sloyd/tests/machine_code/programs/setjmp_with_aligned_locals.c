// Beside a variable array, the address of an over-aligned local is a value, which a spill must not overwrite.
// prints: 0
#include <setjmp.h>
#include <stdio.h>

jmp_buf buffer;
void *seen[9];
volatile long one = 1;
__attribute__((noinline)) long next(void) { return one; }
__attribute__((noinline)) void note(int index, void *address) { seen[index] = address; }
__attribute__((noinline, weak)) int differs(int index, void *address) { return seen[index] != address; }
__attribute__((noinline, weak)) void use(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {}

__attribute__((noinline)) int wrong(int length) {
    _Alignas(32) char a[32], b[32], c[32], d[32], e[32], f[32], g[32], h[32];
    char varying[length];
    note(0, a), note(1, b), note(2, c), note(3, d), note(4, e), note(5, f), note(6, g), note(7, h), note(8, varying);
    if (!setjmp(buffer)) {
        use(next(), next(), next(), next(), next(), next(), next(), next(), next(), next());
        longjmp(buffer, 1);
    }
    return differs(0, a) + differs(1, b) + differs(2, c) + differs(3, d) + differs(4, e) + differs(5, f) + differs(6, g) +
           differs(7, h);
}

int main(int count, char **words) { printf("%d", wrong(count + 4)); }
