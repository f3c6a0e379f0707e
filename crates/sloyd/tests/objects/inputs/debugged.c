typedef struct point { int x; unsigned flag : 3, more : 9; double weight; } point;
enum colour { RED = -1, GREEN = 4 };
union either { int number; unsigned char bytes[4]; };
point origin = {1, 5, 300, 2.5};
const enum colour palette[2][2] = {{RED, GREEN}, {GREEN, RED}};
union either mixed = {0x01020304};
__thread long per_thread = 77;
volatile long sink = 6;

__attribute__((noinline)) void observe(long value) { sink = value; }

static inline __attribute__((always_inline)) long inner(long factor, long term) {
  long product = factor * term;
  observe(product);
  return product + factor + term;
}

__attribute__((noinline)) long outer(int count, point *where, double scale) {
  static int calls = 40;
  struct { long low, high; } pair = {sink, sink};
  int constant = -9, next = count + 1;
  long total = calls++;
  for (int index = 0; index < count; index++) {
    long shifted = index + sink + 100;
    total += inner(shifted, count);
  }
  int row[count];
  for (int index = 0; index < count; index++) row[index] = index * 2;
done:
  observe((long)row);
  return total + pair.low * pair.high + where->x * scale + constant + row[1] + count;
}

int main(int count, char **words) {
  observe(outer(count + 2, &origin, count * 1.5));
  return 0;
}
