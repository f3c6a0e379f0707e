//! How a type is spelled in the name of an overloaded intrinsic.

use crate::{Context, FloatFormat, Type, TypeKind};

pub(super) fn float_name(format: FloatFormat) -> &'static str {
    match format {
        FloatFormat::Half => "f16",
        FloatFormat::BFloat => "bf16",
        FloatFormat::Single => "f32",
        FloatFormat::Double => "f64",
        FloatFormat::X87 => "f80",
        FloatFormat::Quad => "f128",
        FloatFormat::PpcDoubleDouble => "ppcf128",
    }
}

pub(super) fn append(cx: &Context, ty: Type, name: &mut Vec<u8>) {
    let (before, after): (String, String) = match cx.type_kind(ty) {
        TypeKind::Void => ("isVoid".into(), "".into()),
        TypeKind::Label => ("label".into(), "".into()),
        TypeKind::Metadata => ("Metadata".into(), "".into()),
        TypeKind::Token => ("token".into(), "".into()),
        TypeKind::X86Amx => ("x86amx".into(), "".into()),
        TypeKind::Int(width) => (format!("i{width}"), "".into()),
        TypeKind::Byte(width) => (format!("b{width}"), "".into()),
        TypeKind::Float(format) => (float_name(format).into(), "".into()),
        TypeKind::Ptr(address_space) => (format!("p{address_space}"), "".into()),
        TypeKind::Vector(_, lanes) => {
            (format!("{}v{}", if lanes.scalable { "nx" } else { "" }, lanes.count), "".into())
        }
        TypeKind::Array(_, length) => (format!("a{length}"), "".into()),
        TypeKind::Struct(structure) if structure.identified => {
            return name.extend([&b"s_"[..], structure.name.map_or(&[][..], |name| cx.bytes(name)), b"s"].concat());
        }
        TypeKind::Struct(_) => ("sl_".into(), "s".into()),
        TypeKind::Function(function) => ("f_".into(), if function.variadic { "varargf" } else { "f" }.into()),
        TypeKind::Target(target) => {
            let numbers: String = target.ints.iter().map(|number| format!("_{number}")).collect();
            (format!("t{}", cx.text(target.name)), numbers + "t")
        }
    };
    name.extend(before.bytes());
    cx.for_each_subtype(ty, |inner| {
        name.extend(ty.is_target().then_some(b'_'));
        append(cx, inner, name);
    });
    name.extend(after.bytes());
}
