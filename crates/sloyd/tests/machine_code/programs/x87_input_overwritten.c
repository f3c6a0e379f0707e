// An input that an output takes the place of is not popped again, which would raise the invalid exception.
// prints: 4 0
#include <fenv.h>
#include <stdio.h>

int main(void) {
  volatile long double square = 16;
  long double root;
  __asm__ volatile("fsqrt" : "=t"(root) : "t"(square));
  int is_invalid = fetestexcept(FE_INVALID);
  printf("%Lg %d", root, is_invalid);
}
