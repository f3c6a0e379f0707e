/* Runs each kernel on TRIALS inputs that follow from its seed.
 *
 *     record    for traced kernels: writes which bytes each trial touched, and a checksum
 *     show      the same, in words
 *     check     reads that record, lays each trial against a protected page, and prints the seeds that differ
 */
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel.h"

extern const struct kernel kernels[];

/* Arrays lie in a region each, or all in the first. */
enum { TRIALS = 32, REGION = 1 << 15, ORIGIN = 1024, MARGIN = 256, HALF = 1 << 16, POOL = REGION + 4096 };
enum flavour { BITS, TIES, BYTES, SPARSE, EXTREMES, FLAVOURS };
enum fence { UNMAPPED_AFTER, UNMAPPED_BEFORE, READ_ONLY_AFTER, READ_ONLY_BEFORE, FENCES };
static const char *const FLAVOUR_NAMES[] = {"random", "few", "byte-sized", "mostly zero", "extreme"};
static const char *const FENCE_NAMES[] = {"unmapped after", "unmapped before", "read-only after", "read-only before"};

struct trial {
    i64 n, m, k, x;
    _Bool overlaps, reinterprets;
    struct { int offset, flavour, skip, fence; } arrays[ARRAYS];
};
struct span { int start, end; };
struct record { struct span touched[ARRAYS], written[ARRAYS]; _Bool stored_nan; u64 checksum; };

static u64 state;
static u64 next(void) {
    u64 z = state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 32) * 0xd6e8feb86659fd93;
    z = (z ^ z >> 32) * 0xd6e8feb86659fd93;
    return z ^ z >> 32;
}
static int below(int bound) { return next() % bound; }
static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a > b ? a : b; }

static _Noreturn void die(const char *why) {
    fprintf(stderr, "%s\n", why);
    exit(2);
}

static u64 integer(enum flavour flavour, int size) {
    switch (flavour) {
    case BITS: return next();
    case TIES: return below(7) - 3;
    case BYTES: return below(256);
    case SPARSE: return below(40) ? 0 : below(9) - 4;
    default: {
        u64 edge = (u64)below(2) << (8 * size - 1);
        return edge + below(3) - 1;
    }
    }
}

static f64 real(enum flavour flavour) {
    static const f64 EDGES[] = {0.0, -0.0, 0.0, -0.0, 1, -1, 1e30, __builtin_inf(), -__builtin_inf(), __builtin_nan("")};
    if (flavour == BITS) return (i32)next() / 1000003.0;
    if (flavour == EXTREMES) return EDGES[below(10)];
    if (flavour == SPARSE && below(2)) return -0.0;
    return (i64)integer(flavour, 8);
}

/* By whether they are floats, the size of an element, and the flavour. */
static char pools[2][9][FLAVOURS][POOL];

static void fill_pools(void) {
    for (int flavour = 0; flavour < FLAVOURS; flavour++)
        for (int size = 1; size <= 8; size *= 2)
            for (int at = 0; at < POOL; at += size) {
                u64 bits = integer(flavour, size);
                memcpy(&pools[0][size][flavour][at], &bits, size);
                if (size < 4) continue;
                f64 wide = real(flavour);
                f32 narrow = wide;
                memcpy(&pools[1][size][flavour][at], size == 4 ? (void *)&narrow : &wide, size);
            }
}

static int count(int most) {
    if (most < 64) return below(most + 1);
    if (!below(4)) return below(20);
    int width = 4 << below(6);
    int multiple = width * (1 + below(max(1, most / width)));
    return min(most, multiple + below(3) - 1);
}

static struct trial trial_of(const struct kernel *kernel, int number) {
    state = kernel->seed * TRIALS + number;
    state = next();
    struct trial t = {0};
    t.n = number < 2 ? number : count(kernel->most);
    t.m = below(2) ? count(kernel->most) : min(kernel->most, max(0, t.n + below(5) - 2));
    t.k = below(2) ? 1 : below(5) - 1;
    t.x = integer(below(FLAVOURS), 4);
    t.overlaps = kernel->may_overlap && below(2);
    const struct array *first = kernel->arrays;
    for (int a = 0; a < ARRAYS && kernel->arrays[a].size; a++) {
        const struct array *array = &kernel->arrays[a];
        int distance = 0;
        if (t.overlaps && below(4)) {
            int reach = 2 << below(6);
            distance = (below(2 * reach + 1) - reach) * array->size;
            if (kernel->is_loose && below(2)) distance += below(array->size);
        }
        if (t.overlaps && (array->size != first->size || array->is_float != first->is_float || distance % array->size))
            t.reinterprets = 1;
        t.arrays[a].offset = ORIGIN + distance;
        t.arrays[a].flavour = below(FLAVOURS);
        t.arrays[a].skip = 8 * below((POOL - REGION) / 8);
        t.arrays[a].fence = below(2) ? UNMAPPED_AFTER : below(FENCES);
    }
    return t;
}

static _Bool has_region(const struct kernel *kernel, const struct trial *t, int a) {
    return kernel->arrays[a].size && (a == 0 || !t->overlaps);
}

static const char *contents(const struct kernel *kernel, const struct trial *t, int a) {
    return pools[kernel->arrays[a].is_float][kernel->arrays[a].size][t->arrays[a].flavour] + t->arrays[a].skip;
}

/* The bytes of a region that are compared. */
static struct span watched(const struct array *array, struct span touched) {
    if (array->global) return (struct span){ORIGIN, ORIGIN + array->size * array->length};
    return (struct span){(touched.start - MARGIN) & -8, (touched.end + MARGIN) & -8};
}

static u64 mix(u64 sum, u64 word) {
    sum = (sum ^ word) * 0xd6e8feb86659fd93;
    return sum ^ sum >> 29;
}

/* `nans` is the size of the floats among the bytes whose NaNs all count as one, or zero. */
static u64 checksum(u64 sum, const char *bytes, int length, int nans) {
    int at = 0;
    for (; nans && at < length; at += nans) {
        union { u64 bits; f64 wide; f32 narrow; } v = {0};
        memcpy(&v, bytes + at, nans);
        sum = mix(sum, (nans == 4 ? v.narrow != v.narrow : v.wide != v.wide) ? -1 : v.bits);
    }
    for (; at + 8 <= length; at += 8) sum = mix(sum, *(const loose_u64 *)(bytes + at));
    for (; at < length; at++) sum = mix(sum, (u8)bytes[at]);
    return sum;
}

static u64 run(const struct kernel *kernel, const struct trial *t, char *regions[]) {
    void *p[ARRAYS];
    for (int a = 0; a < ARRAYS; a++) p[a] = kernel->arrays[a].size ? regions[t->overlaps ? 0 : a] + t->arrays[a].offset : 0;
    struct results results = {0};
    void (*function)(void *, void *, void *, void *, i64, i64, i64, i64, struct results *) = kernel->function;
    function(p[0], p[1], p[2], p[3], t->n, t->m, t->k, t->x, &results);
    u64 sum = checksum(0, (char *)results.integers, sizeof results.integers, 0);
    return checksum(sum, (char *)results.floats, sizeof results.floats, 8);
}

static u64 with_memory(u64 sum, const struct kernel *kernel, const struct trial *t, char *regions[], const struct record *r) {
    for (int a = 0; a < ARRAYS; a++) {
        if (!has_region(kernel, t, a)) continue;
        const struct array *array = &kernel->arrays[a];
        struct span span = watched(array, r->touched[a]);
        sum = checksum(sum, regions[a] + span.start, span.end - span.start, r->stored_nan && array->is_float ? array->size : 0);
    }
    return sum;
}

static _Alignas(64) char traced[ARRAYS][REGION];
static struct record trace;

static void cover(struct span *span, int start, int end) {
    if (span->start == span->end) *span = (struct span){start, end};
    else *span = (struct span){min(span->start, start), max(span->end, end)};
}

void *touch(void *address, int size, _Bool writes, _Bool is_nan) {
    u64 at = (char *)address - (char *)traced;
    int start = at % REGION;
    if (at >= sizeof traced || start < MARGIN || start + size > REGION - MARGIN) die("a kernel leaves its region");
    cover(&trace.touched[at / REGION], start, start + size);
    if (writes) cover(&trace.written[at / REGION], start, start + size);
    trace.stored_nan |= is_nan;
    return address;
}

static void record_trial(const struct kernel *kernel, const struct trial *t) {
    memset(&trace, 0, sizeof trace);
    char *regions[ARRAYS];
    for (int a = 0; a < ARRAYS; a++) {
        regions[a] = traced[a];
        trace.touched[a] = trace.written[a] = (struct span){ORIGIN, ORIGIN};
        if (has_region(kernel, t, a)) memcpy(traced[a], contents(kernel, t, a), REGION);
    }
    u64 sum = run(kernel, t, regions);
    for (int a = 0; a < ARRAYS; a++) {
        const struct array *array = &kernel->arrays[a];
        if (!array->size) continue;
        int start = t->arrays[a].offset, end = start + array->size * array->length;
        struct span *touched = &trace.touched[t->overlaps ? 0 : a];
        if (!t->overlaps && (touched->start < start || touched->end > end)) die("a kernel leaves its array");
        if (array->is_dereferenceable) cover(touched, start, end);
    }
    trace.checksum = with_memory(sum, kernel, t, regions, &trace);
}

static void show(const struct kernel *kernel, const struct trial *t, int number) {
    printf("// trial %d: n = %ld, m = %ld, k = %ld, x = %ld%s\n", number, t->n, t->m, t->k, t->x, t->overlaps ? ", in one region" : "");
    for (int a = 0; a < ARRAYS && kernel->arrays[a].size; a++) {
        printf("//     %c at %d", 'a' + a, t->arrays[a].offset - ORIGIN);
        if (has_region(kernel, t, a))
            printf(": %s values, bytes %d..%d touched, %d..%d written, %s", FLAVOUR_NAMES[t->arrays[a].flavour],
                   trace.touched[a].start - ORIGIN, trace.touched[a].end - ORIGIN, trace.written[a].start - ORIGIN,
                   trace.written[a].end - ORIGIN, kernel->arrays[a].global ? "global" : FENCE_NAMES[t->arrays[a].fence]);
        printf("\n");
    }
}

/* The middles of mappings of the same memory: one for each fence, and a last that is all writable. */
static char *views[ARRAYS][FENCES + 1];

static void map_views(void) {
    for (int a = 0; a < ARRAYS; a++) {
        int file = memfd_create("region", 0);
        if (file < 0 || ftruncate(file, 2 * HALF)) die("no memory to map");
        for (int fence = 0; fence <= FENCES; fence++) {
            char *view = mmap(0, 2 * HALF, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
            if (view == MAP_FAILED) die("mmap failed");
            views[a][fence] = view + HALF;
            if (fence == FENCES) continue;
            char *half = fence == UNMAPPED_AFTER || fence == READ_ONLY_AFTER ? view + HALF : view;
            if (mprotect(half, HALF, fence <= UNMAPPED_BEFORE ? PROT_NONE : PROT_READ)) die("mprotect failed");
        }
    }
}

static sigjmp_buf recovery;
static void recover(int signal) { siglongjmp(recovery, signal); }

/* What went wrong, or null. */
static const char *check_trial(const struct kernel *kernel, const struct trial *t, const struct record *record) {
    /* The bits of a computed NaN are not fixed, and another type may have read them. */
    if (record->stored_nan && t->reinterprets) return 0;
    char *fenced[ARRAYS] = {0}, *open[ARRAYS] = {0};
    for (int a = 0; a < ARRAYS; a++) {
        if (!has_region(kernel, t, a)) continue;
        const struct array *array = &kernel->arrays[a];
        int fence = t->arrays[a].fence, alignment = kernel->is_loose ? 1 : array->size;
        for (int b = 0; b < ARRAYS && t->overlaps && !kernel->is_loose; b++) alignment = max(alignment, kernel->arrays[b].size);
        struct span span = fence <= UNMAPPED_BEFORE ? record->touched[a] : record->written[a];
        int edge = (fence == UNMAPPED_AFTER || fence == READ_ONLY_AFTER ? span.end + alignment - 1 : span.start) & -alignment;
        fenced[a] = views[a][fence] - edge;
        open[a] = views[a][FENCES] - edge;
        if (array->global) fenced[a] = open[a] = (char *)array->global - ORIGIN;
        span = watched(array, record->touched[a]);
        memcpy(open[a] + span.start, contents(kernel, t, a) + span.start, span.end - span.start);
    }
    int signal = sigsetjmp(recovery, 0);
    if (signal) return signal == SIGALRM ? "it does not end" : strsignal(signal);
    u64 sum = run(kernel, t, fenced);
    return with_memory(sum, kernel, t, open, record) == record->checksum ? 0 : "results or memory differ";
}

static void check(void) {
    map_views();
    const int SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGALRM};
    for (int s = 0; s < 6; s++) sigaction(SIGNALS[s], &(struct sigaction){.sa_handler = recover, .sa_flags = SA_NODEFER}, 0);
    for (const struct kernel *kernel = kernels; kernel->function; kernel++) {
        struct record records[TRIALS];
        if (fread(records, sizeof records, 1, stdin) != 1) die("the record is too short");
        alarm(20);
        for (int number = 0; number < TRIALS; number++) {
            struct trial t = trial_of(kernel, number);
            const char *failure = check_trial(kernel, &t, &records[number]);
            if (!failure) continue;
            printf("%lu trial %d: %s\n", kernel->seed, number, failure);
            break;
        }
        alarm(0);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) die("expected record, show or check");
    fill_pools();
    if (!strcmp(argv[1], "check")) {
        check();
        return 0;
    }
    for (const struct kernel *kernel = kernels; kernel->function; kernel++)
        for (int number = 0; number < TRIALS; number++) {
            struct trial t = trial_of(kernel, number);
            record_trial(kernel, &t);
            if (!strcmp(argv[1], "show")) show(kernel, &t, number);
            else fwrite(&trace, sizeof trace, 1, stdout);
        }
}
