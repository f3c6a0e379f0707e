// A program without the C library, whose first segment holds little but its headers.
__attribute__((noinline)) long slow(long x) {
  __asm__ volatile("" : "+r"(x));
  return x * 3;
}

__attribute__((noinline, visibility("hidden"))) long pick(long x, long y) {
  return __builtin_expect(x & 1, 1) ? y : slow(x) + slow(y) + x;
}

static void call_system(long number, long first, const void *second, long third) {
  __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
}

// Its segment takes nothing from the file.
static volatile char zeros[4096] __attribute__((aligned(4096)));

void _start(void) {
  volatile long one = 1 + zeros[1];
  char text[] = {'a' + pick(one, 2), 'a' + pick(one + 1, 1), '\n'};
  call_system(1, 1, text, sizeof text);
  call_system(60, 0, 0, 0);
}
