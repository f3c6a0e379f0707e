// The move stays within the buffer, however many steps lead to its target.
// flags: -O2
#include <string.h>

__attribute__((noinline)) int skip_fields(const long *widths, long length) {
  char buffer[4096], *at = buffer;
  at += widths[0], at += widths[1], at += widths[2], at += widths[3], at += widths[4];
  at += widths[5], at += widths[6], at += widths[7], at += widths[8], at += widths[9];
  memmove(at, buffer, length);
  return 0;
}

long widths[10] = {1, 2, 3};
volatile long length = 100;

int main(void) { return skip_fields(widths, length); }
