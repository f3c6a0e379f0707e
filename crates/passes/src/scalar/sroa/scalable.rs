//! Where a function knows its `vscale`, a scalable vector is a fixed one by another name.

use sloyd_ir::{Attr, AttrKind, Context, Editor, Function, Intrinsic, Lanes, Type, Value};
use sloyd_transform::plain_size;

/// A type with the same layout and a constant size.
pub fn fixed_form(function: Function<'_>, ty: Type) -> Option<Type> {
    let cx = function.cx;
    let Some((element, lanes)) = cx.as_vector(ty).filter(|(_, lanes)| lanes.scalable) else { return Some(ty) };
    let (least, most) = Attr::unpair(cx.int_attr(function.header().attrs.function, AttrKind::VScaleRange)?);
    if least != most {
        return None;
    }
    let count = lanes.count.checked_mul(least)?;
    Some(cx.vector_type(element, Lanes::fixed(count)))
}

/// The types that these two are converted to, so as to have the same lanes.
fn alike(cx: &Context, scalable: Type, fixed: Type) -> Option<(Type, Type)> {
    if cx.scalar_type(scalable) == cx.as_vector(fixed)?.0 {
        return Some((scalable, fixed));
    }
    let fixed = cx.int_ptr_type(fixed).unwrap_or(fixed);
    let bits = cx.bit_size(scalable)?.min;
    let lane = cx.bit_size(cx.scalar_type(fixed))?.min;
    let lanes = Lanes { count: (bits / lane).try_into().ok()?, scalable: true };
    if !bits.is_multiple_of(lane) {
        return None;
    }
    Some((cx.vector_type(cx.scalar_type(fixed), lanes), fixed))
}

/// Whether [`convert`] goes both ways between two types of one size.
pub fn is_convertible(function: Function<'_>, scalable: Type, fixed: Type) -> bool {
    let is_plain = |ty| fixed_form(function, ty).and_then(|ty| plain_size(function.cx, ty)).is_some();
    is_plain(scalable) && is_plain(fixed) && alike(function.cx, scalable, fixed).is_some()
}

/// Like [`sloyd_transform::convert`], where one of the types may be scalable.
pub fn convert(editor: &mut Editor<'_>, mut value: Value, to: Type) -> Value {
    let cx = editor.cx;
    let from = editor.type_of(value);
    let start = cx.int_of(Type::I64, 0).into();
    if from.is_scalable_vector() {
        let (scalable, fixed) = alike(cx, from, to).expect("convertible");
        let whole = sloyd_transform::convert(editor, value, scalable);
        value = editor.call_intrinsic(Intrinsic::VectorExtract, fixed, &[whole, start]).into();
    } else if to.is_scalable_vector() {
        let (scalable, fixed) = alike(cx, to, from).expect("convertible");
        let arguments = [cx.poison(scalable).into(), sloyd_transform::convert(editor, value, fixed), start];
        value = editor.call_intrinsic(Intrinsic::VectorInsert, scalable, &arguments).into();
    }
    sloyd_transform::convert(editor, value, to)
}
