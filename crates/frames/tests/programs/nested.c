// gcc gives `inner` its static chain in r10, and `inner` only moves that to an argument.
#include <stdio.h>
#include <string.h>

size_t (*volatile length)(const char *) = strlen;

int main(int count) {
    char text[16];
    strcpy(text, "hello");
    __attribute__((noinline)) long inner(long a, long b) {
        if (__builtin_expect(a < 0, 0)) {
            b += length("x");
            b *= length("yy");
            return b + length(text);
        }
        return length(text);
    }
    printf("%ld", inner(count, count + 1));
}
