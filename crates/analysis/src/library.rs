//! Recognizing calls of the C library, and of allocators.

use sloyd_ir::{AllocKind, Arch, Attr, AttrKind, CallingConv, Function, Inst, Opcode, TailKind, Type, Value};

/// Each function's result and parameters: `p` a pointer, `i` an `int`, `z` a `size_t`, `v` nothing. Sorted.
#[rustfmt::skip]
const PROTOTYPES: &[(&str, &str)] = &[
    ("_ZdaPv", "vp"), ("_ZdaPvm", "vpz"), ("_ZdlPv", "vp"), ("_ZdlPvm", "vpz"), ("_Znam", "pz"), ("_Znwm", "pz"),
    ("abs", "ii"), ("bcmp", "ippz"), ("calloc", "pzz"), ("free", "vp"), ("isascii", "ii"), ("isdigit", "ii"),
    ("malloc", "pz"), ("memchr", "ppiz"), ("memcmp", "ippz"), ("memcpy", "pppz"), ("memmove", "pppz"),
    ("memrchr", "ppiz"), ("memset", "ppiz"), ("stpcpy", "ppp"), ("strchr", "ppi"), ("strcmp", "ipp"), ("strcpy", "ppp"),
    ("strcspn", "zpp"), ("strlen", "zp"), ("strncmp", "ippz"), ("strnlen", "zpz"), ("strpbrk", "ppp"),
    ("strrchr", "ppi"), ("strspn", "zpp"), ("strstr", "ppp"), ("toascii", "ii"),
];

pub trait Library: Copy {
    /// The name of the library function that a `call` or `invoke` calls, if it may be treated as that.
    fn library_function(self, inst: Inst) -> Option<&'static str>;
    /// The family of the allocator that an instruction calls. The call may be removed if its memory is never read.
    fn allocation(self, inst: Inst) -> Option<Family>;
    /// The pointer that an instruction frees, and its allocator's family.
    fn deallocation(self, inst: Inst) -> Option<(Value, Family)>;
}

/// Memory must be freed by the family that allocated it.
pub type Family = Box<[u8]>;

impl Library for Function<'_> {
    fn library_function(self, inst: Inst) -> Option<&'static str> {
        let (cx, call) = (self.cx, self.call(inst)?);
        let callee = call.direct_callee()?;
        let &(name, prototype) =
            &PROTOTYPES[PROTOTYPES.binary_search_by_key(&cx.global_name(callee), |(name, _)| name.as_bytes()).ok()?];
        let signature = cx.signature(call.info.function_type);
        let int = if matches!(cx.triple.arch_name(), "avr" | "msp430") { Type::I16 } else { Type::I32 };
        let expected = prototype.bytes().map(|letter| match letter {
            b'p' => Some(Type::PTR),
            b'i' => Some(int),
            b'z' => cx.index_type(Type::PTR),
            _ => Some(Type::VOID),
        });
        let fits = !signature.variadic
            && expected.eq([&signature.result].into_iter().chain(&signature.params).map(|&ty| Some(ty)));
        let is_disabled = |attr: &Attr| matches!(*attr, Attr::String(key, _) if cx.bytes(key) == b"no-builtins" || cx.bytes(key).strip_prefix(b"no-builtin-") == Some(name.as_bytes()));
        let is_builtin = (!call.has_attr(AttrKind::NoBuiltin) || call.has_attr(AttrKind::Builtin))
            && !cx.attrs(self.header().attrs.function).iter().any(is_disabled);
        let is_ordinary = call.info.convention == CallingConv::C
            && call.info.tail != TailKind::MustTail
            && call.info.bundles.is_empty();
        let has_library =
            !matches!(cx.triple.arch(), Arch::AmdGpu | Arch::Nvptx) && !cx.global(callee).linkage.is_local();
        (fits && is_builtin && is_ordinary && has_library && self[inst].opcode != Opcode::CallBr).then_some(name)
    }

    fn allocation(self, inst: Inst) -> Option<Family> {
        match self.library_function(inst) {
            Some("malloc" | "calloc") => Some(b"malloc"[..].into()),
            Some(name @ ("_Znwm" | "_Znam")) => Some(name.as_bytes().into()),
            _ => declared(self, inst, AllocKind::ALLOC),
        }
    }

    fn deallocation(self, inst: Inst) -> Option<(Value, Family)> {
        let call = self.call(inst)?;
        let family: &[u8] = match self.library_function(inst) {
            Some("free") => b"malloc",
            Some("_ZdlPv" | "_ZdlPvm") => b"_Znwm",
            Some("_ZdaPv" | "_ZdaPvm") => b"_Znam",
            _ => {
                let family = declared(self, inst, AllocKind::FREE)?;
                return Some((
                    call.args
                        [(0..call.args.len()).find(|&index| call.has_param_attr(index, AttrKind::AllocatedPointer))?],
                    family,
                ));
            }
        };
        Some((call.args[0], family.into()))
    }
}

/// The family of a call whose `allockind` has `wanted`.
fn declared(function: Function<'_>, inst: Inst, wanted: AllocKind) -> Option<Family> {
    let (cx, sets) = (function.cx, function.call(inst)?.function_attrs());
    let kind = sets.iter().find_map(|&set| cx.int_attr(set, AttrKind::AllocKind))?;
    AllocKind::from_bits_truncate(kind as u8)
        .contains(wanted)
        .then(|| sets.iter().find_map(|&set| cx.string_attr(set, "alloc-family")))?
        .map(Family::from)
}
