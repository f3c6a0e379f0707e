//! The C library, and C++'s allocation operators: their names, their types, and the systems that have them.

use sloyd_ir::{Arch, Context, GlobalId, Triple, Type};

/// Each function has one or more symbols, each with its result and parameters: `p` a pointer, `i` an `int`, `l` an
/// integer at least as wide, `z` a `size_t`, `v` nothing, and `.` any further arguments.
macro_rules! library {
    ($($variant:ident $first:literal $prototype:literal $($name:literal $other:literal)*,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum LibFunc { $($variant,)* }

        impl LibFunc {
            /// The symbol by which a new call is made.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $first,)* }
            }

            fn prototype(self) -> &'static str {
                match self { $(Self::$variant => $prototype,)* }
            }

            fn lookup(name: &str) -> Option<(Self, &'static str)> {
                match name {
                    $($first => Some((Self::$variant, $prototype)), $($name => Some((Self::$variant, $other)),)*)*
                    _ => None,
                }
            }
        }
    };
}

library! {
    Abs "abs" "ii", AlignedAlloc "aligned_alloc" "pzz", Atoi "atoi" "ip", Atol "atol" "lp", Atoll "atoll" "lp",
    Bcmp "bcmp" "ippz", Bcopy "bcopy" "vppz", Calloc "calloc" "pzz", Ffs "ffs" "ii", Ffsl "ffsl" "il",
    Ffsll "ffsll" "il", Fls "fls" "ii", Flsl "flsl" "il", Flsll "flsll" "il", Fprintf "fprintf" "ipp.",
    Fputc "fputc" "iip", Fputs "fputs" "ipp", Free "free" "vp", Fwrite "fwrite" "zpzzp", Isascii "isascii" "ii",
    Isdigit "isdigit" "ii", Labs "labs" "ll", Llabs "llabs" "ll", Malloc "malloc" "pz", Memccpy "memccpy" "pppiz",
    MemccpyChk "__memccpy_chk" "pppizz", Memchr "memchr" "ppiz", Memcmp "memcmp" "ippz", Memcpy "memcpy" "pppz",
    MemcpyChk "__memcpy_chk" "pppzz", Memmove "memmove" "pppz", MemmoveChk "__memmove_chk" "pppzz",
    Mempcpy "mempcpy" "pppz", MempcpyChk "__mempcpy_chk" "pppzz", Memrchr "memrchr" "ppiz", Memset "memset" "ppiz",
    MemsetChk "__memset_chk" "ppizz", Printf "printf" "ip.", Putchar "putchar" "ii", Puts "puts" "ip",
    Realloc "realloc" "ppz", Snprintf "snprintf" "ipzp.", SnprintfChk "__snprintf_chk" "ipzizp.",
    Sprintf "sprintf" "ipp.", SprintfChk "__sprintf_chk" "ipizp.", Stpcpy "stpcpy" "ppp",
    StpcpyChk "__stpcpy_chk" "pppz", Stpncpy "stpncpy" "pppz", StpncpyChk "__stpncpy_chk" "pppzz",
    Strcat "strcat" "ppp", StrcatChk "__strcat_chk" "pppz", Strchr "strchr" "ppi", Strcmp "strcmp" "ipp",
    Strcpy "strcpy" "ppp", StrcpyChk "__strcpy_chk" "pppz", Strcspn "strcspn" "zpp", Strdup "strdup" "pp",
    Strlcat "strlcat" "zppz", StrlcatChk "__strlcat_chk" "zppzz", Strlcpy "strlcpy" "zppz",
    StrlcpyChk "__strlcpy_chk" "zppzz", Strlen "strlen" "zp", StrlenChk "__strlen_chk" "zpz",
    Strncat "strncat" "pppz", StrncatChk "__strncat_chk" "pppzz", Strncmp "strncmp" "ippz",
    Strncpy "strncpy" "pppz", StrncpyChk "__strncpy_chk" "pppzz", Strndup "strndup" "ppz", Strnlen "strnlen" "zpz",
    Strpbrk "strpbrk" "ppp", Strrchr "strrchr" "ppi", Strspn "strspn" "zpp", Strstr "strstr" "ppp",
    Strtol "strtol" "lppi", Strtoll "strtoll" "lppi", Strtoul "strtoul" "lppi", Strtoull "strtoull" "lppi",
    Toascii "toascii" "ii", Valloc "valloc" "pz", Vsnprintf "vsnprintf" "ipzpp",
    VsnprintfChk "__vsnprintf_chk" "ipzizpp", Vsprintf "vsprintf" "ippp", VsprintfChk "__vsprintf_chk" "ipizpp",
    Wcslen "wcslen" "zp",
    NewArray "_Znaj" "pl" "_Znam" "pl" "_ZnajRKSt9nothrow_t" "plp" "_ZnamRKSt9nothrow_t" "plp",
    New "_Znwj" "pl" "_Znwm" "pl" "_ZnwjRKSt9nothrow_t" "plp" "_ZnwmRKSt9nothrow_t" "plp",
    MsvcNew "??2@YAPAXI@Z" "pl" "??2@YAPEAX_K@Z" "pl",
    MsvcNewArray "??_U@YAPAXI@Z" "pl" "??_U@YAPEAX_K@Z" "pl",
    NewArrayAligned "_ZnajSt11align_val_t" "pll" "_ZnamSt11align_val_t" "pll"
        "_ZnajSt11align_val_tRKSt9nothrow_t" "pllp" "_ZnamSt11align_val_tRKSt9nothrow_t" "pllp",
    NewAligned "_ZnwjSt11align_val_t" "pll" "_ZnwmSt11align_val_t" "pll" "_ZnwjSt11align_val_tRKSt9nothrow_t" "pllp"
        "_ZnwmSt11align_val_tRKSt9nothrow_t" "pllp",
    DeleteArray "_ZdaPv" "vp" "_ZdaPvRKSt9nothrow_t" "vpp" "_ZdaPvj" "vpl" "_ZdaPvm" "vpl",
    Delete "_ZdlPv" "vp" "_ZdlPvRKSt9nothrow_t" "vpp" "_ZdlPvj" "vpl" "_ZdlPvm" "vpl",
    MsvcDelete "??3@YAXPAX@Z" "vp" "??3@YAXPEAX@Z" "vp",
    MsvcDeleteArray "??_V@YAXPAX@Z" "vp" "??_V@YAXPEAX@Z" "vp",
    DeleteArrayAligned "_ZdaPvSt11align_val_t" "vpl" "_ZdaPvSt11align_val_tRKSt9nothrow_t" "vplp"
        "_ZdaPvjSt11align_val_t" "vpll" "_ZdaPvmSt11align_val_t" "vpll",
    DeleteAligned "_ZdlPvSt11align_val_t" "vpl" "_ZdlPvSt11align_val_tRKSt9nothrow_t" "vplp"
        "_ZdlPvjSt11align_val_t" "vpll" "_ZdlPvmSt11align_val_t" "vpll",
}

impl LibFunc {
    /// The function that a global stands for, if it has that function's type and the target has the function.
    pub fn of(cx: &Context, id: GlobalId) -> Option<Self> {
        /// No symbol in the table is longer, and most mangled ones are.
        const LONGEST_NAME: usize = 40;
        let global = cx.global(id);
        let name = cx.global_name(id);
        if name.len() > LONGEST_NAME || global.linkage.is_local() || global.as_function().is_none() {
            return None;
        }
        let (function, prototype) = Self::lookup(str::from_utf8(name.strip_prefix(b"\x01").unwrap_or(name)).ok()?)?;
        if fits(cx, prototype, global.value_type) && function.may_exist(&cx.triple) { Some(function) } else { None }
    }

    /// Its type, where its pointers are like `pointer`; none if that takes more than the target's `int` and `size_t`.
    pub fn function_type(self, cx: &Context, pointer: Type) -> Option<Type> {
        let of_letter = |letter| match letter {
            b'p' => Some(pointer),
            b'i' => Some(int_type(cx)),
            b'z' => Some(size_type(cx)),
            _ => None,
        };
        let prototype = self.prototype();
        let types: Vec<Type> = prototype.trim_end_matches('.').bytes().map(of_letter).collect::<Option<_>>()?;
        Some(cx.function_type(types[0], &types[1..], prototype.ends_with('.')))
    }

    /// Whether a function of this name is the library's. Where it is not, the program may have its own.
    pub fn may_exist(self, triple: &Triple) -> bool {
        use LibFunc::*;
        let system = System::of(triple);
        has_c_library(triple)
            && match self {
                Fls | Flsl | Flsll => system == System::FreeBsd,
                Bcmp | Ffsl | Ffsll => {
                    self.surely_exists(triple) && system != System::Unnamed || self != Bcmp && system == System::Android
                }
                _ if system == System::PlayStation => !self.is_extension(),
                Memrchr | Mempcpy => !matches!(system, System::Darwin | System::Windows | System::Aix),
                Bcopy | Ffs | Stpcpy | Stpncpy | Strndup | Valloc => system != System::Windows,
                _ => true,
            }
    }

    /// Whether a program that does not name the function can still be linked if it comes to call it.
    pub fn surely_exists(self, triple: &Triple) -> bool {
        use LibFunc::*;
        use System::*;
        let systems: &[System] = match self {
            _ if !self.is_extension() => return has_c_library(triple),
            Bcmp => &[Linux, Darwin, FreeBsd],
            Memrchr => &[Unnamed, Linux, Android, FreeBsd, OtherBsd],
            Mempcpy => &[Unnamed, Linux],
            _ => &[Unnamed, Linux, Android, Darwin, FreeBsd, OtherBsd],
        };
        systems.contains(&System::of(triple))
    }

    /// Whether it is beyond ISO C and C++.
    fn is_extension(self) -> bool {
        use LibFunc::*;
        matches!(self, Bcmp | Bcopy | Ffs | Ffsl | Ffsll | Fls | Flsl | Flsll | Isascii | Toascii | Valloc)
            || matches!(self, Memccpy | Mempcpy | Memrchr | Stpcpy | Stpncpy | Strlcat | Strlcpy | Strndup | Strnlen)
            || self.name().ends_with("_chk")
    }
}

/// The systems whose libraries differ.
#[derive(Clone, Copy, PartialEq, Eq)]
enum System {
    /// The module has no triple.
    Unnamed,
    Linux,
    Android,
    Darwin,
    FreeBsd,
    OtherBsd,
    Windows,
    Aix,
    PlayStation,
    Other,
}

impl System {
    fn of(triple: &Triple) -> Self {
        // A triple that has not been normalized may leave out its vendor.
        let has = |start: &str| triple.as_str().split('-').skip(1).any(|part| part.starts_with(start));
        match () {
            () if triple.as_str().is_empty() => Self::Unnamed,
            () if has("android") => Self::Android,
            () if has("linux") => Self::Linux,
            () if triple.is_darwin() => Self::Darwin,
            () if has("freebsd") => Self::FreeBsd,
            () if has("netbsd") || has("openbsd") => Self::OtherBsd,
            () if has("win") || has("mingw") => Self::Windows,
            () if has("aix") => Self::Aix,
            () if has("ps4") || has("ps5") => Self::PlayStation,
            () => Self::Other,
        }
    }
}

pub fn has_c_library(triple: &Triple) -> bool {
    !matches!(triple.arch(), Arch::AmdGpu | Arch::Nvptx)
}

/// C's `int`.
pub fn int_type(cx: &Context) -> Type {
    if matches!(cx.triple.arch_name(), "avr" | "msp430") { Type::I16 } else { Type::I32 }
}

/// C's `size_t`.
pub fn size_type(cx: &Context) -> Type {
    Type::int(cx.layout().pointer(0).index_bits)
}

fn fits(cx: &Context, prototype: &str, function_type: Type) -> bool {
    let signature = cx.signature(function_type);
    let letters = prototype.trim_end_matches('.');
    let is_right = |(letter, &ty): (u8, &Type)| match letter {
        b'p' => ty.is_ptr(),
        b'i' => ty == int_type(cx),
        b'l' => ty.int_width() >= int_type(cx).int_width(),
        b'z' => ty == size_type(cx),
        _ => ty == Type::VOID,
    };
    signature.variadic == prototype.ends_with('.')
        && letters.len() == signature.params.len() + 1
        && letters.bytes().zip([&signature.result].into_iter().chain(&signature.params)).all(is_right)
}
