//! The table of types.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{Context, Lanes, Symbol, TargetType, Type};

use super::Result;
use super::record::{Record, decode, decode_address_space, decode_width, lookup};
use super::stream::{Span, Stream};
use crate::codes::ty;

const TYPED_POINTERS: &str = "this bitcode has typed pointers, as LLVM wrote before release 15. \
    Upgrade it first: opt-22 old.bc -o new.bc";

/// Pointers are opaque, so a type only ever contains earlier ones.
pub(super) fn read(stream: &Stream<'_>, span: Span, cx: &mut Context) -> Result<Vec<Type>> {
    let (mut types, mut name) = (Vec::new(), None);
    let (mut depths, mut struct_names) = (FxHashMap::default(), FxHashSet::default());
    let outcome = stream.records(span, |mut record| {
        match record.code {
            ty::COUNT => {}
            ty::NAME => name = super::optional_name(cx, &record.text())?,
            code => {
                if code != ty::TARGET && name.is_some_and(|name| !struct_names.insert(name)) {
                    return Err("two structs have the same name".into());
                }
                let ty = one(cx, &types, name.take(), record)?;
                cx.check_type(ty)?;
                types.push(cx.is_shallow(ty, &mut depths).then_some(ty).ok_or("a type is nested too deeply")?);
            }
        }
        Ok(())
    });
    if outcome.is_err() {
        // A typed pointer is the likelier cause, even where another type tripped over it first.
        stream.records(
            span,
            |record| if record.code == ty::TYPED_POINTER { Err(TYPED_POINTERS.into()) } else { Ok(()) },
        )?;
    }
    cx.settle();
    outcome.map(|()| types)
}

fn one(cx: &mut Context, types: &[Type], name: Option<Symbol>, mut record: Record<'_>) -> Result<Type> {
    let list = |ids: &[u64]| ids.iter().map(|&id| lookup(types, id, "type").copied()).collect::<Result<Vec<_>>>();
    Ok(match record.code {
        ty::VOID => Type::VOID,
        ty::LABEL => Type::LABEL,
        ty::METADATA => Type::METADATA,
        ty::TOKEN => Type::TOKEN,
        ty::X86_AMX => Type::X86_AMX,
        ty::X86_MMX => cx.vector_type(Type::I64, Lanes::fixed(1)),
        ty::INTEGER => Type::int(decode_width(record.next()?)?),
        ty::BYTE => cx.byte_type(decode_width(record.next()?)?),
        ty::POINTER => Type::ptr(decode_address_space(record.next()?)?),
        ty::ARRAY => {
            let length = record.next()?;
            cx.array_type(record.ty(types)?, length)
        }
        ty::VECTOR => {
            let count = record.small()?;
            cx.vector_type(record.ty(types)?, Lanes { count, scalable: record.or_zero() != 0 })
        }
        ty::FUNCTION => {
            let variadic = record.flag()?;
            cx.function_type(record.ty(types)?, &list(record.rest())?, variadic)
        }
        ty::LITERAL_STRUCT => {
            let packed = record.flag()?;
            cx.struct_type(&list(record.rest())?, packed)
        }
        ty::OPAQUE => cx.identified_struct(name),
        ty::IDENTIFIED_STRUCT => {
            let (ty, packed) = (cx.identified_struct(name), record.flag()?);
            cx.set_struct_fields(ty, &list(record.rest())?, packed);
            ty
        }
        ty::TARGET => {
            let count = record.next()?;
            let types = list(record.take(count)?)?.into();
            let ints = (0..record.fields.len()).map(|_| record.small()).collect::<Result<_>>()?;
            cx.target_type(TargetType { name: name.unwrap_or_else(|| cx.symbol("")), types, ints })
        }
        code => Type::float(decode(code.into())?),
    })
}
