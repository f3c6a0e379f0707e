//! Matching a function type against an intrinsic's signature.
//!
//! A signature reads `results... <- parameters...`; several results form a struct. A pattern is a type (`i32`, `f16`,
//! `p0`, `v:4:i32`, `nxv:2:f64`), a choice that the name must then spell out (`any`, `anyint`, `anyfloat`, `anyvector`,
//! `anyptr`), or a type derived from the nth such choice (`same:n`, `wider:n`, `shaped:n:i1` and others below).

use smallvec::SmallVec;

use super::IntrinsicInfo;
use crate::{Context, FloatFormat, Lanes, TargetType, Type};

impl IntrinsicInfo {
    pub fn is_overloaded(self) -> bool {
        self.signature.contains("any")
    }

    /// The types that `function_type` chooses for the overloaded places, unless it does not fit the signature.
    pub fn overloads(self, cx: &Context, function_type: Type) -> Option<SmallVec<[Type; 4]>> {
        let function = cx.signature(function_type);
        let (results, params) = self.signature.split_once("<-")?;
        let (params, variadic) = params.strip_suffix("...").map_or((params, false), |fixed| (fixed, true));
        let actual_results = match results.split_whitespace().count() {
            0 if function.result == Type::VOID => &[][..],
            0 => return None,
            1 => std::slice::from_ref(&function.result),
            count => {
                &cx.as_struct(function.result).filter(|s| !s.identified && !s.packed && s.fields.len() == count)?.fields
            }
        };
        if variadic != function.variadic || params.split_whitespace().count() != function.params.len() {
            return None;
        }
        let patterns = results.split_whitespace().chain(params.split_whitespace());
        let pairs = patterns.zip(actual_results.iter().chain(&function.params).copied());
        let is_choice = |pattern: &str| pattern.starts_with("any") || pattern.starts_with("pointers");
        let chosen: SmallVec<_> = pairs.clone().filter(|(pattern, _)| is_choice(pattern)).map(|(_, ty)| ty).collect();
        pairs.clone().all(|(pattern, ty)| fits(cx, pattern, ty, &chosen)).then_some(chosen)
    }
}

fn fits(cx: &Context, pattern: &str, ty: Type, chosen: &[Type]) -> bool {
    match pattern {
        "any" => true,
        "anyint" => cx.scalar_type(ty).is_int(),
        "anyfloat" => cx.scalar_type(ty).is_float(),
        "anyvector" => ty.is_vector(),
        "anyptr" => ty.is_ptr(),
        _ => match pattern.strip_prefix("pointers:").and_then(|index| chosen.get(index.parse::<usize>().ok()?)) {
            Some(&model) => ty.is_vector() && cx.lanes(ty) == cx.lanes(model) && cx.scalar_type(ty).is_ptr(),
            None => resolve(cx, pattern, chosen) == Some(ty),
        },
    }
}

/// The one type that a pattern allows.
fn resolve(cx: &Context, pattern: &str, chosen: &[Type]) -> Option<Type> {
    let Some((form, rest)) = pattern.split_once(':') else { return named(cx, pattern) };
    let (number, argument) = rest.split_once(':').unwrap_or((rest, ""));
    let number: u32 = number.parse().ok()?;
    if form == "v" || form == "nxv" {
        return Some(cx.vector_type(named(cx, argument)?, Lanes { count: number, scalable: form == "nxv" }));
    }
    let model = *chosen.get(number as usize)?;
    let scalar = cx.scalar_type(model);
    let relaned = |element: Type, change: &dyn Fn(u32) -> Option<u32>| {
        let lanes = cx.lanes(model)?;
        Some(cx.vector_type(element, Lanes { count: change(lanes.count)?, ..lanes }))
    };
    match form {
        "same" => Some(model),
        "wider" => Some(cx.with_scalar(model, int(scalar.int_width()? * 2)?)),
        "narrower" => Some(cx.with_scalar(model, halved(scalar)?)),
        "asint" => relaned(int(cx.primitive_bits(scalar)?.0 as u32)?, &Some),
        "element" => model.is_vector().then_some(scalar),
        "split2" => relaned(halved(scalar)?, &|count| count.checked_mul(2)),
        "split4" => relaned(halved(halved(scalar)?)?, &|count| count.checked_mul(4)),
        "shaped" => Some(cx.with_scalar(model, resolve(cx, argument, chosen)?)),
        "part" => {
            relaned(scalar, &|count| argument.parse().ok().filter(|&n| count.is_multiple_of(n)).map(|n| count / n))
        }
        _ => None,
    }
}

fn int(width: u32) -> Option<Type> {
    (1..=Type::MAX_INT_WIDTH).contains(&width).then(|| Type::int(width))
}

fn halved(scalar: Type) -> Option<Type> {
    match scalar {
        Type::DOUBLE => Some(Type::FLOAT),
        Type::FLOAT => Some(Type::float(FloatFormat::Half)),
        _ => int(scalar.int_width()? / 2),
    }
}

fn named(cx: &Context, name: &str) -> Option<Type> {
    if let Some(&format) = FloatFormat::ALL.iter().find(|&&format| super::mangle::float_name(format) == name) {
        return Some(Type::float(format));
    }
    Some(match name {
        "metadata" => Type::METADATA,
        "token" => Type::TOKEN,
        "x86_amx" => Type::X86_AMX,
        "empty" => cx.struct_type(&[], false),
        "svcount" => {
            cx.target_type(TargetType { name: cx.symbol("aarch64.svcount"), types: [].into(), ints: [].into() })
        }
        _ if name.starts_with('p') => Type::ptr(name[1..].parse().ok()?),
        _ => int(name.strip_prefix('i')?.parse().ok()?)?,
    })
}
