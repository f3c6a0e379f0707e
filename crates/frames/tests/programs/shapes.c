// Frames and control flow of many shapes. Each function has a path that needs less than the whole frame.
#include <alloca.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline))
typedef unsigned long word;

static word sum;
KEPT word note(word value) { return sum = sum * 31 + value; }
KEPT __attribute__((cold)) word rare(word value) { return note(printf("rare %lu\n", value)); }

KEPT word early(word *cell, word a, word b) {
    word c = *cell * a, d = c ^ b;
    if (d % 8 == 1) d += rare(c) + rare(a);
    *cell = c + d;
    return a + b + d;
}

KEPT word cases(word which, word a, word b) {
    switch (which % 9) {
    case 0: return a + b;
    case 1: return note(a) + b;
    case 2: a = note(b) * a; // fall through
    case 3: return a ^ b;
    case 4: return rare(a) - b;
    case 5: return a << b % 7;
    case 7: return note(a / (b | 1));
    default: return b;
    }
}

KEPT word interpret(const unsigned char *code, word a) {
    static void *const steps[] = {&&stop, &&add, &&call, &&twice};
    word b = a + 1;
    if (!a) return 0;
    goto *steps[*code++];
add: a += b; goto *steps[*code++];
call: b = note(a); goto *steps[*code++];
twice: a *= 2; goto *steps[*code++];
stop: return a + b;
}

KEPT word many(word a, word b, word c, word d, word e, word f, word g, word h, word i) {
    return a % 3 ? a + g * h : note(b + c) + note(d + e) + f + g + h + i;
}

KEPT word pushes(word a, word b) { return a % 4 ? b : many(a, b, 1, 2, 3, note(a), b, a, 7) + b; }

KEPT word variadic(int count, ...) {
    va_list rest;
    va_start(rest, count);
    word total = 0;
    while (count--) total += note(va_arg(rest, word)) + (word)va_arg(rest, double);
    va_end(rest);
    return total;
}

KEPT void fill(word *cells, word count) { while (count--) cells[count] = note(count); }

KEPT word indexed(word a, word b) {
    word cells[40];
    if (a % 2) return a * b;
    fill(cells, 40);
    return cells[b % 40] + a;
}

KEPT word dynamic(word a, word b) {
    if (a % 3) return a - b;
    word *cells = alloca((a % 9 + 1) * sizeof(word));
    fill(cells, a % 9 + 1);
    return cells[a % 9] + b;
}

KEPT word realigned(word a, word b) {
    _Alignas(64) word cells[8];
    if (a % 3) return a | b;
    fill(cells, 8);
    return cells[b % 8] + (word)cells % 64 + a;
}

KEPT word pressure(const word *p, word rounds) {
    word a = p[0], b = p[1], c = p[2], d = p[3], e = p[4], f = p[5], g = p[6], h = p[7];
    word i = a * b, j = b * c, k = c * d, l = d * e, m = e * f, n = f * g, o = g * h, q = h * a;
    while (rounds--) {
        a += q, b ^= a, c += b >> 3, d -= c, e ^= d << (a & 7), f += e / (b | 1), g ^= f, h += g;
        i += h, j ^= i, k += j, l -= k, m ^= l, n += m, o ^= n, q += o;
        if (q % 64 == 0) q += rare(a);
    }
    return a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + q;
}

// gcc keeps values in the scratch registers that `small` leaves alone.
static KEPT word small(word a) {
    register word kept __asm__("rbx") = a * 3;
    __asm__("" : "+r"(kept));
    return kept + 1;
}

KEPT word relies(word a, word b, word c, word d, word e, word f) {
    word g = a * b, h = c * d;
    return small(a) + small(b) * c + d * e + f * g + h;
}

static jmp_buf escape;
KEPT word jumps(word a, word b) {
    word c = note(a);
    if (c % 3 == 0) longjmp(escape, 1 + (note(b) + c) % 2);
    return c + b;
}

KEPT word catches(word a, word b) {
    volatile word tries = 0;
    if (a % 2) return b;
    if (setjmp(escape)) tries++;
    return jumps(a + tries, b) + tries;
}

KEPT word recurses(word depth, word a) { return depth < 2 ? a : recurses(depth - 1, a + 1) * 3 + recurses(depth - 2, a); }

KEPT int compare(const void *left, const void *right) {
    word a = *(const word *)left, b = *(const word *)right;
    if (a % 16 == b % 16) note(rare(a) + b);
    return (a > b) - (a < b);
}

word (*volatile pointer)(word *, word, word) = early;

int main(void) {
    word cells[8] = {3, 1, 4, 1, 5, 9, 2, 6};
    for (word i = 0; i < 60; i++) {
        note(early(cells, i, sum));
        note(pointer(cells + 1, sum, i));
        note(cases(i, sum, i * 7));
        note(interpret((const unsigned char *)"\1\2\3\1\2" + i % 5, i % 7));
        note(pushes(i, sum));
        note(variadic(i % 3, i, 1.5, sum, 2.5));
        note(indexed(i, sum));
        note(dynamic(i, sum));
        note(realigned(i, sum));
        note(pressure(cells, i % 5));
        note(relies(i, sum, 3, i + 4, 5, 6));
        note(catches(i, sum));
        note(recurses(i % 6, sum));
        cells[i % 8] = sum;
        qsort(cells, 8, sizeof(word), compare);
        printf("%lu\n", sum);
    }
    printf("addresses equal: %d\n", pointer == early);
}
