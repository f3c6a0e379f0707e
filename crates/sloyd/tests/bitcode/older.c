// Before LLVM 19, clang made these conditions and operations on addresses constant expressions.
#include <stdint.h>
#include <stdio.h>

extern void absent(void) __attribute__((weak));
static _Alignas(16) char block[32];

int main(int count, char **words) {
    int has = absent != 0;
    uintptr_t low = (uintptr_t)(block + 3) & 15;
    uintptr_t chosen = count > 0 ? ((uintptr_t)block << 60) + (absent ? 10 : 20) : 1;
    __int128 wide = count;
    printf("%d %d %d %d\n", has, (int)low, (int)chosen, (int)(wide << 70 >> 68));
}
