#include <stdio.h>

#include "nested.h"

static struct Desk desks[4];
static struct Tape tapes[5];

int main(void) {
  unsigned char *bytes = (unsigned char *)desks;
  for (unsigned i = 0; i < sizeof desks; i++) bytes[i] = i % 4 ? 0 : 1 + i * i / 7 % 97;
  for (unsigned i = 0; i < sizeof tapes; i += 4) ((char *)tapes)[i] = i * i / 5 % 41;
  unsigned long sum = 0;
  for (int desk = 0; desk < 3; desk++)
    for (int track = 0; track < 3; track++)
      for (int at = 0; at < 4; at++) {
        clamp(desks, desk, at, 11 * track * at);
        sum = sum * 31 + mix(desks, desk, track, at) + compare_peaks(desks, desk, track, at);
        sum += splice(tapes, desk + 1, track, at) + echo(desks[desk].tracks, track, 9, at);
      }
  for (unsigned i = 0; i < sizeof desks; i++) sum = sum * 3 + bytes[i];
  printf("%lu\n", sum);
}
