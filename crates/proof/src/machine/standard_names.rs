//! The names of the functions of the C, C++ and POSIX libraries, which an optimizer may know.

/// Each also has forms for `float` and `long double`.
const MATH: &str = "acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi cbrt ceil copysign cos cosh \
    cospi erf erfc exp exp10 exp10m1 exp2 exp2m1 expm1 fabs fdim finite floor fma fmax fmaximum fmaximum_num fmin \
    fminimum fminimum_num fmod frexp hypot ilogb isinf isnan j0 j1 jn ldexp lgamma llogb llrint llround log log10 \
    log10p1 log1p log2 log2p1 logb logp1 lrint lround modf nan nearbyint nextafter nextdown nexttoward nextup pow pown \
    powr remainder remquo rint rootn round roundeven rsqrt scalb scalbln scalbn sin sincos sinh sinpi sqrt tan tanh \
    tanpi tgamma trunc y0 y1 yn \
    cabs cacos cacosh carg casin casinh catan catanh ccos ccosh cexp cimag clog conj cpow cproj creal csin csinh csqrt \
    ctan ctanh";
/// A line or two for each of: numbers, characters, the process, streams, time, files, the rest of POSIX.
const OTHERS: &str = "abs labs llabs imaxabs div ldiv lldiv imaxdiv atof atoi atol atoll rand srand random srandom ffs \
    ffsl ffsll fls flsl flsll htonl htons ntohl ntohs bcmp bcopy bzero explicit_bzero index rindex bsearch qsort \
    isalnum isalpha isascii isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper isxdigit toascii \
    tolower toupper towlower towupper btowc wctob wctomb wcrtomb mblen mbrlen mbtowc mbrtowc mbstowcs \
    abort exit _exit _Exit quick_exit atexit at_quick_exit free free_sized free_aligned_sized vec_free alloca getenv \
    setenv putenv unsetenv system raise signal setjmp _setjmp sigsetjmp longjmp _longjmp siglongjmp setlocale \
    clearerr ctermid fclose fdopen feof ferror fflush fgetc fgetpos fgets fileno flockfile fopen fputc fputs fread \
    freopen fseek fseeko fsetpos ftell ftello ftrylockfile funlockfile fwrite getc getchar getdelim getline gets pclose \
    perror popen putc putchar puts remove rename rewind setbuf setvbuf tmpfile tmpnam ungetc _IO_getc _IO_putc \
    asctime clock ctime difftime getitimer gettimeofday gmtime localtime mktime setitimer time times utime utimes \
    access chmod chown close closedir fstat fstatvfs lchown lseek lstat mkdir open opendir pread pwrite read readlink \
    realpath rmdir stat statvfs unlink write \
    execl execle execlp execv execve execvp execvP execvpe fork vfork getlogin_r getpwnam uname _ZSt9terminatev";
const PREFIXES: [&str; 13] =
    ["mem", "str", "stp", "wcs", "wcp", "wmem", "isw", "stdc_", "llvm.", "__", "_Zn", "_Zd", "??"];
const SUFFIXES: [&str; 5] = ["alloc", "allocf", "allocarray", "align", "_unlocked"];
/// The letters that stand before `printf` and `scanf` in their families.
const FORMAT_LETTERS: &str = "adfinsvw_";

/// Whether an optimizer may know what a function of this name does. It errs towards yes.
pub fn is_standard(name: &str) -> bool {
    let name = name.trim_start_matches(['"', '\u{1}']);
    // The functions on files have forms for large ones.
    let stem = name.strip_suffix("64").unwrap_or(name);
    let family = name.strip_suffix("printf").or(name.strip_suffix("scanf"));
    MATH.split(' ').any(|known| matches!(name.strip_prefix(known), Some("" | "f" | "l")))
        || OTHERS.split(' ').any(|known| known == stem)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || family.is_some_and(|letters| letters.chars().all(|letter| FORMAT_LETTERS.contains(letter)))
        || SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}
