/* What generated programs share with runtime.c. No system header is included, to keep the front end quick. */
#ifdef __cplusplus
extern "C" {
#endif
typedef unsigned u;
struct S { u a; unsigned short h; unsigned char c, d; u v[4]; unsigned long w; };
struct Pair { int first, second; };
struct Entry { long seed; u (*run)(u *, u); };
extern const struct Entry programs[]; /* Ends with a null `run`. */
extern u shared[16], *kept;
u opaque(u x);
u poke(u x); /* Reads and writes through `kept`. */
u digest(const u *array);
u is_endless(u (*spin)(u, u), u start, u limit);
__attribute__((noreturn)) void builtin_jump(void **place);
#ifndef _SETJMP_H
__attribute__((returns_twice)) int _setjmp(void *place), __sigsetjmp(void *place, int mask);
__attribute__((noreturn)) void _longjmp(void *place, int value), siglongjmp(void *place, int value);
#endif
#ifdef __cplusplus
}
static u live;
void *operator new(unsigned long size) { live++; return __builtin_malloc(size); }
__attribute__((noinline)) void *operator new[](unsigned long size) { live += 100; return __builtin_malloc(size); }
void operator delete(void *p) noexcept { live--; __builtin_free(p); }
void operator delete(void *p, unsigned long) noexcept { live--; __builtin_free(p); }
__attribute__((noinline)) void operator delete[](void *p) noexcept { live -= 100; __builtin_free(p); }
#endif
