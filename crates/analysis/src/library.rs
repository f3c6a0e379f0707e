//! Recognizing calls of the C library, and knowing which of its functions a target has.

use sloyd_ir::{Arch, Attr, CallingConv, Context, Function, Inst, Opcode, TailKind, Type};

macro_rules! prototypes {
    ($($prototype:literal: $($name:literal)*;)*) => {
        /// A function's name, and its result and parameters: `p` a pointer, `i` an `int`, `l` an integer at least as
        /// wide, `z` a `size_t`, `v` nothing, and `.` any further arguments.
        fn prototype(name: &str) -> Option<(&'static str, &'static str)> {
            match name {
                $($($name => Some(($name, $prototype)),)*)*
                _ => None,
            }
        }
    };
}

prototypes! {
    "ii": "abs" "ffs" "fls" "isascii" "isdigit" "putchar" "toascii";
    "il": "ffsl" "ffsll" "flsl" "flsll";
    "ll": "labs" "llabs";
    "ip": "atoi" "puts";
    "lp": "atol" "atoll";
    "lppi": "strtol" "strtoll" "strtoul" "strtoull";
    "iip": "fputc";
    "ipp": "fputs" "strcmp";
    "ippz": "bcmp" "memcmp" "strncmp";
    "ip.": "printf";
    "ipp.": "fprintf" "sprintf";
    "ippp": "vsprintf";
    "ipzp.": "snprintf";
    "ipzpp": "vsnprintf";
    "ipizp.": "__sprintf_chk";
    "ipizpp": "__vsprintf_chk";
    "ipzizp.": "__snprintf_chk";
    "ipzizpp": "__vsnprintf_chk";
    "pp": "strdup";
    "ppi": "strchr" "strrchr";
    "ppiz": "memchr" "memrchr" "memset";
    "ppizz": "__memset_chk";
    "ppp": "stpcpy" "strcat" "strcpy" "strpbrk" "strstr";
    "pppiz": "memccpy";
    "pppizz": "__memccpy_chk";
    "pppz": "memcpy" "memmove" "mempcpy" "stpncpy" "strncat" "strncpy" "__stpcpy_chk" "__strcat_chk" "__strcpy_chk";
    "pppzz": "__memcpy_chk" "__memmove_chk" "__mempcpy_chk" "__stpncpy_chk" "__strncat_chk" "__strncpy_chk";
    "ppz": "realloc" "strndup";
    "vppz": "bcopy";
    "zp": "strlen" "wcslen";
    "zpp": "strcspn" "strspn";
    "zppz": "strlcat" "strlcpy";
    "zppzz": "__strlcat_chk" "__strlcpy_chk";
    "zpz": "strnlen" "__strlen_chk";
    "zpzzp": "fwrite";
    "pz": "malloc" "valloc";
    "pzz": "aligned_alloc" "calloc";
    "pl": "_Znaj" "_Znam" "_Znwj" "_Znwm" "??2@YAPAXI@Z" "??2@YAPEAX_K@Z" "??_U@YAPAXI@Z" "??_U@YAPEAX_K@Z";
    "plp": "_ZnajRKSt9nothrow_t" "_ZnamRKSt9nothrow_t" "_ZnwjRKSt9nothrow_t" "_ZnwmRKSt9nothrow_t";
    "pll": "_ZnajSt11align_val_t" "_ZnamSt11align_val_t" "_ZnwjSt11align_val_t" "_ZnwmSt11align_val_t";
    "pllp": "_ZnajSt11align_val_tRKSt9nothrow_t" "_ZnamSt11align_val_tRKSt9nothrow_t"
        "_ZnwjSt11align_val_tRKSt9nothrow_t" "_ZnwmSt11align_val_tRKSt9nothrow_t";
    "vp": "free" "_ZdaPv" "_ZdlPv" "??3@YAXPAX@Z" "??3@YAXPEAX@Z" "??_V@YAXPAX@Z" "??_V@YAXPEAX@Z";
    "vpp": "_ZdaPvRKSt9nothrow_t" "_ZdlPvRKSt9nothrow_t";
    "vpl": "_ZdaPvj" "_ZdaPvm" "_ZdlPvj" "_ZdlPvm" "_ZdaPvSt11align_val_t" "_ZdlPvSt11align_val_t";
    "vplp": "_ZdaPvSt11align_val_tRKSt9nothrow_t" "_ZdlPvSt11align_val_tRKSt9nothrow_t";
    "vpll": "_ZdaPvjSt11align_val_t" "_ZdaPvmSt11align_val_t" "_ZdlPvjSt11align_val_t" "_ZdlPvmSt11align_val_t";
}

pub trait Library: Copy {
    /// The name of the library function that a `call` or `invoke` calls, if it may be treated as that.
    fn library_function(self, inst: Inst) -> Option<&'static str>;
    /// The type with which a new call of a library function may be made, where its pointers are like `pointer`.
    fn callable_type(self, name: &str, pointer: Type) -> Option<Type>;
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
    let (signature, letters) = (cx.signature(function_type), prototype.trim_end_matches('.'));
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

/// Whether the target has the function, and the caller has not asked to leave it alone.
fn is_available(function: Function<'_>, name: &str) -> bool {
    let triple = &function.cx.triple;
    let is_bsd = || triple.is_darwin() || triple.os().starts_with("freebsd");
    let exists = match name {
        "bcmp" => triple.is_linux() && !triple.environment().starts_with("android") || is_bsd(),
        "fls" | "flsl" | "flsll" => triple.os().starts_with("freebsd"),
        "ffsl" | "ffsll" => triple.is_linux() || is_bsd(),
        "memrchr" | "mempcpy" => !triple.is_darwin() && !triple.is_msvc(),
        "bcopy" | "ffs" | "stpcpy" | "stpncpy" | "strndup" | "valloc" => !triple.is_windows(),
        _ => true,
    };
    exists && may_be_builtin(function, name)
}

/// Whether the target has a C library at all, and the caller has not asked to leave this function of it alone.
pub(crate) fn may_be_builtin(function: Function<'_>, name: &str) -> bool {
    !matches!(function.cx.triple.arch(), Arch::AmdGpu | Arch::Nvptx)
        && !disables_builtin(function.cx, function.header().attrs.function, name)
}

/// Whether these attributes of a function say that `name` is not the library's.
pub fn disables_builtin(cx: &Context, attrs: sloyd_ir::AttrSet, name: &str) -> bool {
    let is_disabled = |attr: &Attr| {
        matches!(*attr, Attr::String(key, _)
            if cx.bytes(key) == b"no-builtins" || cx.bytes(key).strip_prefix(b"no-builtin-") == Some(name.as_bytes()))
    };
    cx.attrs(attrs).iter().any(is_disabled)
}

/// The name of the library function that a declaration stands for, if it has that function's type.
pub fn library_name(cx: &Context, id: sloyd_ir::GlobalId) -> Option<&'static str> {
    /// No name in the table is longer, and most mangled ones are.
    const LONGEST_NAME: usize = 40;
    let (global, name) = (cx.global(id), Some(cx.global_name(id)).filter(|name| name.len() <= LONGEST_NAME)?);
    let (name, prototype) = prototype(std::str::from_utf8(name.strip_prefix(b"\x01").unwrap_or(name)).ok()?)?;
    (global.as_function().is_some() && !global.linkage.is_local() && fits(cx, prototype, global.value_type))
        .then_some(name)
}

impl Library for Function<'_> {
    fn library_function(self, inst: Inst) -> Option<&'static str> {
        let call = self.call(inst)?;
        let name = library_name(self.cx, call.direct_callee()?)?;
        let is_builtin = call.may_be_builtin();
        let is_ordinary = call.info.convention == CallingConv::C
            && call.info.tail != TailKind::MustTail
            && call.info.bundles.is_empty()
            && self[inst].opcode != Opcode::CallBr;
        (is_builtin && is_ordinary && is_available(self, name)).then_some(name)
    }

    fn callable_type(self, name: &str, pointer: Type) -> Option<Type> {
        let (cx, (_, prototype)) = (self.cx, prototype(name).filter(|_| is_available(self, name))?);
        let of_letter = |letter| match letter {
            b'p' => Some(pointer),
            b'i' => Some(int_type(cx)),
            b'z' => Some(size_type(cx)),
            _ => None,
        };
        let types: Vec<_> = prototype.trim_end_matches('.').bytes().map(of_letter).collect::<Option<_>>()?;
        let ty = cx.function_type(types[0], &types[1..], prototype.ends_with('.'));
        let is_callable = match cx.find_global(name) {
            // A function that implements one of the library's with another must not come to call itself.
            Some(id) => {
                let global = cx.global(id);
                let is_plain = global.as_function().is_some_and(|header| header.convention == CallingConv::C);
                is_plain && global.value_type == ty && !global.linkage.is_local() && id != self.id
            }
            None => {
                cx.module_flag("NumRegisterParameters").and_then(|flag| cx.md_int(flag)).is_none_or(|n| n.is_zero())
            }
        };
        is_callable.then_some(ty)
    }
}
