//! Intrinsics: their names, signatures and attributes.
//!
//! The facts are three text files that are searched where they lie, so start-up does no work. Each line of `names.txt`,
//! which is sorted, has a name without `llvm.` and the offsets of a line in `signatures.txt` and one in
//! `attributes.txt`. The latter lists `place:attribute[:number...]`, the place being `f`, `r` or a parameter's index.

#[rustfmt::skip]
mod generated;
mod mangle;
mod signature;

pub use generated::Intrinsic;

use crate::{Attr, AttrKind, AttrList, Context, FunctionHeader, Global, GlobalKind, Int, Type};

const NAMES: &str = include_str!("generated/names.txt");
const SIGNATURES: &str = include_str!("generated/signatures.txt");
const ATTRIBUTES: &str = include_str!("generated/attributes.txt");

/// The facts about one intrinsic, of a particular target or not.
#[derive(Clone, Copy, Debug)]
pub struct IntrinsicInfo {
    /// Without `llvm.` and without type suffixes.
    pub stem: &'static str,
    signature: &'static str,
    attributes: &'static str,
}

impl Intrinsic {
    /// Panics for [`Intrinsic::Target`], which stands for many: look those up by name.
    pub fn info(self) -> IntrinsicInfo {
        IntrinsicInfo::with_stem(&self.name().as_bytes()[5..]).expect("a target-independent intrinsic")
    }
}

impl IntrinsicInfo {
    fn with_stem(stem: &[u8]) -> Option<Self> {
        let (mut low, mut high) = (0, NAMES.len());
        while low < high {
            let middle = low + (high - low) / 2;
            let start = NAMES.as_bytes()[..middle].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
            let length = NAMES.as_bytes()[start..].iter().position(|&byte| byte == b' ')?;
            let name = &NAMES[start..start + length];
            match name.as_bytes().cmp(stem) {
                std::cmp::Ordering::Less => {
                    low = NAMES.as_bytes()[middle..].iter().position(|&byte| byte == b'\n')? + middle + 1;
                }
                std::cmp::Ordering::Greater => high = start,
                std::cmp::Ordering::Equal => {
                    let mut words = NAMES[start + length + 1..].lines().next()?.split(' ');
                    let mut line_in = |file: &'static str| file[words.next()?.parse().ok()?..].lines().next();
                    return Some(Self {
                        stem: name,
                        signature: line_in(SIGNATURES)?,
                        attributes: line_in(ATTRIBUTES)?,
                    });
                }
            }
        }
        None
    }

    /// Every intrinsic, in order of name.
    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.lines().filter_map(|line| Self::with_stem(line.split(' ').next()?.as_bytes()))
    }

    /// The intrinsic that a function's name denotes. An overloaded one may have any suffixes, right or wrong.
    pub fn lookup(name: &[u8]) -> Option<Self> {
        let full = name.strip_prefix(b"llvm.")?;
        let mut stem = full;
        loop {
            if let Some(info) = Self::with_stem(stem) {
                return (stem == full || info.is_overloaded()).then_some(info);
            }
            stem = &stem[..stem.iter().rposition(|&byte| byte == b'.')?];
        }
    }

    pub fn id(self) -> Intrinsic {
        let name = |intrinsic: &Intrinsic| &intrinsic.name()[5..];
        let generic = &Intrinsic::ALL[..Intrinsic::Target as usize];
        generic.binary_search_by_key(&self.stem, name).map_or(Intrinsic::Target, |index| generic[index])
    }

    /// The name that the intrinsic has with this function type, unless it cannot have that type.
    pub fn name_for(self, cx: &Context, function_type: Type) -> Option<Vec<u8>> {
        let mut name = [b"llvm.", self.stem.as_bytes()].concat();
        for ty in self.overloads(cx, function_type)? {
            name.push(b'.');
            mangle::append(cx, ty, &mut name);
        }
        Some(name)
    }

    /// The attributes that a declaration with this function type has.
    pub fn attrs(self, cx: &Context, function_type: Type) -> AttrList {
        let signature = cx.signature(function_type);
        let set = |place: &str, ty: Type| {
            cx.attr_set(self.attributes.split(' ').filter_map(|entry| {
                let mut words = entry.strip_prefix(place)?.strip_prefix(':')?.split(':');
                let kind = AttrKind::from_name(words.next()?)?;
                let mut number = || words.next()?.parse::<i64>().ok();
                Some(match (number(), number()) {
                    (Some(low), Some(high)) => {
                        let width = cx.scalar_width(ty)?;
                        Attr::Range(cx.int(Int::from_i64(width, low)), cx.int(Int::from_i64(width, high)))
                    }
                    (Some(value), None) => Attr::Int(kind, value as u64),
                    (None, _) => Attr::Flag(kind),
                })
            }))
        };
        let mut attrs = AttrList::default();
        (attrs.function, attrs.result) = (set("f", Type::VOID), set("r", signature.result));
        for (index, &ty) in signature.params.iter().enumerate() {
            attrs.set_param(index, set(&index.to_string(), ty));
        }
        attrs
    }

    /// The declaration with this function type, unless the intrinsic cannot have it.
    pub fn declaration(self, cx: &Context, function_type: Type) -> Option<Global> {
        let name = cx.symbol(self.name_for(cx, function_type)?);
        let header =
            FunctionHeader { attrs: self.attrs(cx, function_type), intrinsic: Some(self.id()), ..Default::default() };
        let global = Global::new(Some(name), function_type, GlobalKind::Function(header));
        Some(Global { address_space: cx.layout().program_address_space, ..global })
    }
}

impl Intrinsic {
    /// Whether its first two arguments may be exchanged.
    pub fn is_commutative(self) -> bool {
        use Intrinsic::*;
        matches!(self, Umin | Umax | Smin | Smax | UaddSat | SaddSat | SmulFix | UmulFix | SmulFixSat | UmulFixSat)
            || matches!(self, UaddWithOverflow | SaddWithOverflow | UmulWithOverflow | SmulWithOverflow)
            || matches!(self, Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum | Fma | Fmuladd)
    }
}
