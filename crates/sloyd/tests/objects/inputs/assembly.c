// Inline and module-level assembly, beside the tables whose offsets it moves.
#include <stdio.h>

__asm__(".text\n.globl seven\n.intel_syntax\nseven: mov eax, 7\nret\n.data");
int seven(void);
int counter = 30;

__attribute__((noinline)) static int choose(int x) {
  switch (x) {
  case 0: __asm__ volatile(".fill 300, 1, 0x90"); return seven();
  case 1: __asm__("addl %1, %0" : "+r"(x) : "m"(counter)); return x;
  case 2: __asm__ volatile("jmp skip%=\n ud2\nskip%=:" ::); return printf("two ");
  case 3: __asm__ volatile("jmp %=f\n hlt\n%=:" ::); return counter++;
  case 4: __asm__ goto("jmp %l0" :::: away); return 0;
  }
  return -1;
away:
  return 99;
}

int main(void) {
  for (volatile int x = 0; x < 6; x++) printf("%d ", choose(x));
}
