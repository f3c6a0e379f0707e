/* Each kernel reaches neighbouring fields from several blocks. */
#include "nested.h"

int mix(const struct Desk *desks, long desk, long track, long at) {
  int level = desks[desk].tracks[track].samples[at].left;
  if (desks[desk].tracks[track].samples[at + 1].gain > 3) level += desks[desk].tracks[track + 1].samples[at].right;
  if (level & 1) level -= desks[desk + 1].tracks[track].samples[at + 2].left;
  if (level > 40) level ^= desks[desk].tracks[track + 2].samples[at + 1].right;
  return level;
}

void clamp(struct Desk *desks, int desk, int band, int level) {
  if (level < desks[desk].limits.low[band]) desks[desk].limits.low[band + 1] = level;
  else if (level > desks[desk].limits.high[band]) desks[desk + 1].limits.high[band + 2] -= level;
}

long compare_peaks(const struct Desk *desks, long desk, long track, long peak) {
  long own = desks[desk].tracks[track].peaks[peak];
  if (own < desks[desk].tracks[track + 1].peaks[peak]) return desks[desk + 1].tracks[track + 1].peaks[peak + 1] / own;
  if (own & 2) own *= desks[desk + 1].tracks[track].peaks[peak + 2];
  return own;
}

int splice(const struct Tape *tapes, long tape, long take, long at) {
  int level = tapes[tape].takes[take].samples[at].left;
  if (level < 20) level += tapes[tape + 1].takes[take].samples[at].right;
  if (level & 4) level -= tapes[tape - 1].takes[take + 1].samples[at].left;
  return level;
}

/* Counts from the end. */
int echo(const struct Track *tracks, long track, long length, long at) {
  int level = tracks[track].samples[length - at].left;
  if (level > 9) level += tracks[track].samples[length - 1 - at].right;
  if (level & 8) level -= tracks[track + 1].samples[length - 2 - at].gain;
  return level;
}
