/* What a generated kernel and the driver share. With TRACE, a kernel reports each access. */
typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long i64;
typedef unsigned long u64;
typedef float f32;
typedef double f64;
typedef char *ptr;
#define LOOSE(T) typedef T __attribute__((aligned(1))) loose_##T;
LOOSE(i8) LOOSE(u8) LOOSE(i16) LOOSE(u16) LOOSE(i32) LOOSE(u32) LOOSE(i64) LOOSE(u64) LOOSE(f32) LOOSE(f64) LOOSE(ptr)

enum { ARRAYS = 4, RESULTS = 16 };
struct results { u64 integers[RESULTS]; f64 floats[RESULTS]; };

struct kernel {
    void *function;
    u64 seed;
    int most; /* The greatest n and m. */
    _Bool may_overlap, is_loose;
    struct array {
        int size; /* Of an element. Zero if the array is not used. */
        _Bool is_float;
        int length;
        _Bool is_dereferenceable;
        void *global;
    } arrays[ARRAYS];
};

#ifdef TRACE
void *touch(void *address, int size, _Bool writes, _Bool is_nan);
#define GET(x) (*(typeof(&(x)))touch(&(x), sizeof(x), 0, 0))
#define SET(x, value) ({ typeof(x) v_ = (value); *(typeof(&(x)))touch(&(x), sizeof(x), 1, v_ != v_) = v_; })
#define COPY(to, from) SET(to, GET(from))
#define GLOBAL(array, global)
#else
#define GET(x) x
#define SET(x, value) x = value
#define COPY(to, from) __builtin_memcpy(&(to), &(from), sizeof(to))
#define GLOBAL(array, global) array = global;
#endif
