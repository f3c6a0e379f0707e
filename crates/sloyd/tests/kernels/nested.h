/* Nested structs with arrays inside, so that a field's offset lies between two variable indices. */
struct Sample { short gain; int left, right; };
struct Track { int volume; struct Sample samples[12]; long peaks[6]; };
struct Desk { char name[8]; struct Track tracks[5]; struct { int low[7], high[7]; } limits; };
/* Its neighbours are further away than an addressing mode reaches. */
struct Tape { int length; struct Track takes[190]; };

int splice(const struct Tape *tapes, long tape, long take, long at);
int echo(const struct Track *tracks, long track, long length, long at);
int mix(const struct Desk *desks, long desk, long track, long at);
void clamp(struct Desk *desks, int desk, int band, int level);
long compare_peaks(const struct Desk *desks, long desk, long track, long peak);
