// A small stack machine, with computed goto, bit fields, unions, variable arguments and arrays of run-time size.
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct op { unsigned code : 3; int operand : 13; };
enum { PUSH, ADD, MUL, DUP, ROT, LOOP, HALT };

static int64_t execute(const struct op *program, int rounds) {
  static const void *const handlers[] = {&&push, &&add, &&mul, &&dup, &&rot, &&loop, &&halt};
  uint64_t stack[8], *top = stack;
  const struct op *op = program;
  goto *handlers[op->code];
push: *top++ = op->operand; goto *handlers[(++op)->code];
add: top--; top[-1] += *top; goto *handlers[(++op)->code];
mul: top--; top[-1] *= *top; goto *handlers[(++op)->code];
dup: *top = top[-1]; top++; goto *handlers[(++op)->code];
rot: top[-1] = top[-1] << op->operand | top[-1] >> (64 - op->operand); goto *handlers[(++op)->code];
loop: op += --rounds > 0 ? op->operand : 1; goto *handlers[op->code];
halt: return top[-1];
}

static double mean(int count, ...) {
  va_list values;
  double sum = 0;
  va_start(values, count);
  for (int i = 0; i < count; i++) sum += va_arg(values, double);
  va_end(values);
  return sum / count;
}

static int primes_below(int limit) {
  char composite[limit];
  int found = 0;
  memset(composite, 0, sizeof composite);
  for (int n = 2; n < limit; n++) {
    if (composite[n]) continue;
    found++;
    for (int multiple = 2 * n; multiple < limit; multiple += n) composite[multiple] = 1;
  }
  return found;
}

static uint32_t bits_of(float value) {
  union { float real; uint32_t bits; } pun = {value};
  return pun.bits;
}

int main(void) {
  const struct op program[] = {{PUSH, -7}, {DUP}, {MUL}, {PUSH, 1021}, {ADD}, {ROT, 13}, {LOOP, -5}, {HALT}};
  char *name = malloc(16);
  strcpy(name, "machine");
  for (int rounds = 1; rounds < 40; rounds *= 3) {
    int64_t result = execute(program, rounds);
    printf("%s %lld %lld %d\n", name, (long long)result, (long long)(result / 16), (int)(result % 7));
  }
  printf("%g %d %x %zu\n", mean(3, 1.5, -2.25, 8.0), primes_below(1000), bits_of(-0.75f), strlen("sloyd"));
  free(name);
  return 0;
}
