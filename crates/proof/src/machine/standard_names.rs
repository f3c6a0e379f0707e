//! The names of the library functions that an optimizer may know.

const MATH: &str = "acos acosh asin asinh atan atan2 atanh cabs cbrt ceil copysign cos cosh erf exp exp10 exp2 expm1 fabs \
    fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp llrint llround log log10 log1p log2 logb lrint lround modf nan \
    nearbyint nextafter nexttoward pow remainder remquo rint round roundeven scalbln scalbn sin sincos sinh sinpi cospi \
    sqrt tan tanh tgamma trunc fmaximum_num fminimum_num";
const OTHERS: &str = "abs labs llabs abort exit _exit _Exit atof atoi atol atoll bcmp bcopy bzero ffs ffsl ffsll fls flsl \
    flsll isascii isdigit toascii htonl htons ntohl ntohs fputc fputs fwrite fread fgetc fgets fopen fclose putc putchar \
    puts perror getc getchar getenv free qsort read write wcslen wcsnlen";
const PREFIXES: [&str; 7] = ["mem", "str", "stp", "__", "_Zn", "_Zd", "??"];
const SUFFIXES: [&str; 6] = ["alloc", "allocf", "allocarray", "align", "printf", "_unlocked"];

/// Whether an optimizer may know what a function of this name does. It errs towards yes.
pub fn is_standard(name: &str) -> bool {
    let name = name.trim_start_matches('"');
    MATH.split(' ').any(|known| matches!(name.strip_prefix(known), Some("" | "f" | "l")))
        || OTHERS.split(' ').any(|known| known == name)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}
