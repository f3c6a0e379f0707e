// Frames of many shapes. Each function calls the one before it, and they lie in one section so that a stepper can tell
// them from the C library.
#include <stdarg.h>

#define FRAME __attribute__((noinline, section("stepped")))
struct big { long words[12]; };
volatile long sink = 3;

FRAME long leaf(long x) { return x * sink; }

FRAME long leaf_with_array(long x) {
  volatile long array[8];
  array[x & 7] = x;
  return array[x & 7];
}

FRAME long saves_registers(long x) {
  long a = sink, b = sink, c = sink, d = sink, e = sink, f = sink, g = sink;
  return leaf(x) * a + leaf_with_array(x) * b + c * d + e * f + g * x;
}

FRAME long returns_early(long x) {
  if (x == 0) return sink;
  long kept = sink;
  if (x == 1) return saves_registers(x) + kept;
  return saves_registers(x) * saves_registers(kept) + x;
}

FRAME long takes_many(long a, long b, long c, long d, long e, long f, long g, struct big big, long h) {
  return returns_early(0) + returns_early(1) + returns_early(a) + b + c + d + e + f + g + big.words[3] + h;
}

FRAME long passes_many(long x) {
  struct big big;
  for (int i = 0; i < 12; i++) big.words[i] = sink;
  return takes_many(x, 1, 2, 3, 4, 5, 6, big, 7) + 1;
}

FRAME long variadic(int count, ...) {
  va_list list;
  va_start(list, count);
  long sum = va_arg(list, long) + (long)va_arg(list, double);
  va_end(list);
  return passes_many(sum) + count;
}

FRAME long dynamic(long x) {
  volatile char bytes[x + 20];
  bytes[x] = 1;
  return variadic(2, x, 2.0) + bytes[x];
}

FRAME long over_aligned(long x) {
  _Alignas(128) volatile long word = x;
  return dynamic(x) + word;
}

FRAME long dynamic_and_over_aligned(long x) {
  _Alignas(64) volatile long word = x;
  volatile char *bytes = __builtin_alloca(x * 3000);
  bytes[0] = 1;
  return over_aligned(x) + word + bytes[0];
}

FRAME long huge(long x) {
  volatile char bytes[70000];
  bytes[x] = 1;
  return dynamic_and_over_aligned(x) + bytes[x];
}

FRAME long tail_calls(long x) {
  long y = leaf(x);
  return huge(y - x * 2 + leaf(0));
}

FRAME __attribute__((preserve_most)) void preserves(long x) { sink = tail_calls(x) != 0; }

FRAME long outermost(long x) {
  preserves(x);
  return sink + 1;
}
