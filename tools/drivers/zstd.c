/* Compresses and restores text-like data at several levels. */
#include <stdio.h>
#include <string.h>

#include "zstd.h"

enum { SIZE = 8 << 20 };
static char original[SIZE], packed[ZSTD_COMPRESSBOUND(SIZE)], restored[SIZE];

int main(void) {
  unsigned state = 1;
  for (int at = 0; at + 16 < SIZE;) {
    state = state * 1664525 + 1013904223;
    /* The product makes some words far commoner than others. */
    unsigned word = (state >> 24) * (state >> 16 & 63);
    at += sprintf(original + at, "%x ", word * 2654435761u >> (word & 15));
  }
  for (int level = 1; level <= 9; level += 2) {
    size_t size = ZSTD_compress(packed, sizeof packed, original, SIZE, level);
    if (ZSTD_isError(size)) return 1;
    for (int round = 0; round < 4; round++)
      if (ZSTD_decompress(restored, SIZE, packed, size) != SIZE || memcmp(original, restored, SIZE)) return 1;
    printf("%zu\n", size);
  }
}
