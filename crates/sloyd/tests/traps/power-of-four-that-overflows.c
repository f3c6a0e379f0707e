// Twice the exponent is infinite, for which exp2 would report no error.
// flags: -O2 -lm
#include <errno.h>
#include <math.h>

volatile double exponent = 1e308, result;

int main(void) {
  errno = 0;
  result = pow(4, exponent);
  return *(volatile int *)&errno != ERANGE;
}
