// Operands that lie at distances from one pointer share its register.
// prints: 2 9
#include <stdio.h>

__attribute__((noinline)) void step(long *p) {
  __asm__("incq %0\n\tincq %7" : "+m"(p[0]), "+m"(p[1]), "+m"(p[2]), "+m"(p[3]), "+m"(p[4]), "+m"(p[5]), "+m"(p[6]), "+m"(p[7]));
}

int main(void) {
  long numbers[] = {1, 2, 3, 4, 5, 6, 7, 8};
  step(numbers);
  printf("%ld %ld", numbers[0], numbers[7]);
}
