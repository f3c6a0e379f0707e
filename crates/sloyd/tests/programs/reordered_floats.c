// Floats that flags allow to be reordered, and nests that are split. All numbers are small and whole, so no order rounds.
#include <stdio.h>

#define APART __attribute__((noinline))
enum { SIZE = 40 };
static float a[SIZE * SIZE], b[SIZE * SIZE], rows[SIZE][SIZE], columns[SIZE][SIZE], line[SIZE + 1];

#pragma float_control(push)
#pragma float_control(precise, off)
APART static float dot(int n) {
  float sum = 3;
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}
APART static double some(int n) {
  double sum = -1;
  for (int i = 0; i < n; i++)
    if (a[i] > 0) sum -= b[i];
  return sum;
}
APART static float product(int n) {
  float all = 3;
  for (int i = 0; i < n; i++) all *= a[i] > 0 ? 1.0f : -1.0f;
  return all;
}
APART static float least(int n) {
  float so_far = 2;
  for (int i = 0; i < n; i++) so_far = so_far < b[i] ? so_far : b[i];
  return so_far;
}
APART static float ramp(int n, float step) {
  float at = 5;
  for (int i = 0; i < n; i++, at -= step) b[i] = at;
  return at;
}
APART static float eight(const float *p) { return p[0] + p[3] + p[1] + p[2] + p[7] + p[5] + p[6] + p[4]; }
#pragma float_control(pop)

APART static void store_beside_nest(void) {
  for (int i = 0; i < SIZE; i++) {
    line[i] += a[i];
    for (int j = 1; j < SIZE; j++) columns[j][i] = columns[j - 1][i] + line[i];
  }
}
APART static void nest_reads_ahead(void) {
  for (int i = 0; i < SIZE; i++) {
    line[i] = a[i];
    for (int j = 0; j < SIZE; j++) columns[j][i] -= line[i + 1];
  }
}
APART static void two_nests(void) {
  for (int i = 1; i < SIZE; i++) {
    for (int j = 1; j < SIZE; j++) columns[j][i] = columns[j][i - 1] + a[j];
    for (int j = 1; j < SIZE; j++) rows[i][j] = rows[i - 1][j] + b[i];
  }
}

static double weighed(const float *p, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += p[i] * (i % 13 + 1.0);
  return sum;
}

int main(void) {
  for (int n = 0; n < 150; n++) {
    for (int i = 0; i < SIZE * SIZE; i++) a[i] = (i * 7 + n) % 11 - 5, b[i] = (i * 5 + n) % 23 * 2 - 9;
    printf("%.0f %.0f %.0f %.0f %.0f", dot(n) + 1e4, some(n) + 1e4, product(n), least(n), eight(a + n) + 1e4);
    printf(" %.0f", ramp(n, 2));
    printf(" %.0f\n", weighed(b, 200));
  }
  void (*const nests[])(void) = {store_beside_nest, nest_reads_ahead, two_nests};
  for (int k = 0; k < 3; k++) {
    nests[k]();
    double sum = weighed(line, SIZE + 1);
    for (int i = 0; i < SIZE; i++) sum += (i + 1) * (weighed(rows[i], SIZE) + 3 * weighed(columns[i], SIZE));
    printf("%.0f\n", sum);
  }
}
