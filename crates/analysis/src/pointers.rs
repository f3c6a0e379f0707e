//! Pointer arithmetic: constant offsets, underlying objects, and the sizes and alignments of those.
//!
//! Each is a walk up a chain of `getelementptr`s and casts, of at most eight steps.

use sloyd_ir::{Align, AttrKind, Detail, Flags, Function, Inst, Intrinsic, MdKind, Opcode, Type, Value, ValueKind};
use smallvec::SmallVec;

/// How many steps are followed from a pointer towards its object.
const MAX_STEPS: usize = 8;

/// A `getelementptr`, whether an instruction or a constant expression.
pub struct Gep {
    pub source: Type,
    pub flags: Flags,
    pub base: Value,
    pub indices: SmallVec<[Value; 4]>,
}

/// What one index of a `getelementptr` adds to the address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// This many bytes.
    Field(u64),
    /// The index times this many bytes.
    Stride(u64),
    /// The index times `vscale` times this many bytes.
    Scalable(u64),
}

/// A scalar pointer as a constant distance from another.
#[derive(Clone, Copy)]
pub struct Displaced {
    pub base: Value,
    /// In bytes, sign-extended from the width of an index.
    pub offset: i64,
    /// Those that every step had.
    pub flags: Flags,
    /// Whether a step goes backwards, so that the way may leave the object though its end does not.
    pub turns_back: bool,
}

/// Whether a number is the same when cut to so many bits and read as signed.
#[inline]
pub fn fits_signed(number: i64, width: u32) -> bool {
    width >= 64 || number << (64 - width) >> (64 - width) == number
}

pub trait Pointers: Copy {
    fn as_gep(self, value: Value) -> Option<Gep>;
    /// Each index, with what it adds.
    fn steps(self, gep: &Gep) -> SmallVec<[(Value, Step); 4]>;
    /// The bytes that a scalar `getelementptr` adds, if they are a constant that fits an index without wrapping.
    fn constant_offset(self, gep: &Gep) -> Option<i64>;
    fn displaced(self, pointer: Value) -> Displaced;
    /// The operand of an `addrspacecast`, or of an intrinsic that changes only the invariant group.
    fn without_cast(self, pointer: Value) -> Option<Value>;
    /// The pointer that this one is based on, as far as address arithmetic shows.
    fn underlying_object(self, pointer: Value) -> Value;
    /// The size of the `alloca`, or of the variable with a final definition, that `object` is.
    fn object_size(self, object: Value) -> Option<u64>;
    /// What the definition of a pointer itself says of its alignment.
    fn stated_align(self, pointer: Value) -> Align;
    fn known_align(self, pointer: Value) -> Align;
}

impl Pointers for Function<'_> {
    #[inline]
    fn as_gep(self, value: Value) -> Option<Gep> {
        if let Some(inst) = value.as_inst() {
            let (Detail::Gep(source), [base, indices @ ..]) = (self[inst].detail, self.body.operands(inst)) else {
                return None;
            };
            return Some(Gep { source, flags: self[inst].flags, base: *base, indices: SmallVec::from_slice(indices) });
        }
        let expr = self.cx.as_expr(value.as_const()?)?;
        let indices = expr.operands[1..].iter().map(|&index| index.into()).collect();
        Some(Gep { source: expr.source?, flags: expr.flags, base: expr.operands[0].into(), indices })
    }

    fn steps(self, gep: &Gep) -> SmallVec<[(Value, Step); 4]> {
        let cx = self.cx;
        let mut outer = None;
        let step = |&index: &Value| {
            let layout = outer.filter(|ty: &Type| ty.is_struct()).and_then(|ty| cx.struct_layout(ty));
            let container = outer;
            outer = outer.map_or(Some(gep.source), |outer| cx.step_into(outer, index));
            let step = match layout.zip(cx.field_number(index)) {
                // The fields of a scalable struct are all alike.
                Some((layout, 1..)) if layout.size.scalable => Step::Scalable(layout.offsets[1]),
                Some((layout, field)) => Step::Field(layout.offsets[field]),
                None => match outer.and_then(|element| cx.element_stride(container, element)) {
                    Some(size) if size.scalable => Step::Scalable(size.min),
                    size => Step::Stride(size.map_or(0, |size| size.min)),
                },
            };
            (index, step)
        };
        gep.indices.iter().map(step).collect()
    }

    fn constant_offset(self, gep: &Gep) -> Option<i64> {
        if !gep.indices.iter().all(|&index| index.is_const() && self.type_of(index).is_int()) {
            return None;
        }
        let width = self.cx.layout().pointer(self.type_of(gep.base).address_space()?).index_bits.min(64);
        let fitting = |bytes: i64| fits_signed(bytes, width).then_some(bytes);
        if let (Type::I8, &[bytes]) = (gep.source, &gep.indices[..]) {
            return fitting(self.as_int(bytes)?.to_i64()?);
        }
        self.steps(gep).into_iter().try_fold(0_i64, |sum, (index, step)| {
            let bytes = match (step, fitting(self.as_int(index)?.to_i64()?)?) {
                (Step::Field(offset), _) => offset.try_into().ok()?,
                (Step::Stride(stride), count) => count.checked_mul(stride.try_into().ok()?)?,
                (Step::Scalable(_), count) => Some(count).filter(|&count| count == 0)?,
            };
            fitting(sum.checked_add(fitting(bytes)?)?)
        })
    }

    fn displaced(self, pointer: Value) -> Displaced {
        let mut found = Displaced { base: pointer, offset: 0, flags: Flags::GEP, turns_back: false };
        let width = self
            .type_of(pointer)
            .address_space()
            .map_or(64, |space| self.cx.layout().pointer(space).index_bits.min(64));
        for _ in 0..MAX_STEPS {
            let Some(gep) = self.as_gep(found.base) else { break };
            let sum = self.constant_offset(&gep).and_then(|offset| offset.checked_add(found.offset));
            let Some(offset) = sum.filter(|&sum| fits_signed(sum, width)) else { break };
            let is_negative = |&index: &Value| self.as_int(index).is_some_and(|index| index.is_negative());
            let turns_back = found.turns_back || gep.indices.iter().any(is_negative);
            found = Displaced { base: gep.base, offset, flags: found.flags & gep.flags, turns_back };
        }
        found
    }

    #[inline]
    fn without_cast(self, pointer: Value) -> Option<Value> {
        let Some(inst) = pointer.as_inst() else {
            let cast = self.cx.as_expr(pointer.as_const()?).filter(|expr| expr.opcode == Opcode::AddrSpaceCast)?;
            return Some(cast.operands[0].into());
        };
        let regroups =
            || matches!(self.intrinsic(inst), Some(Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup));
        if self[inst].opcode != Opcode::AddrSpaceCast && !regroups() {
            return None;
        }
        Some(self.operand(inst, 0))
    }

    fn underlying_object(self, pointer: Value) -> Value {
        let source = |&pointer: &Value| match pointer.kind() {
            ValueKind::Inst(inst) if self[inst].opcode == Opcode::GetElementPtr => Some(self.operand(inst, 0)),
            ValueKind::Const(constant) => {
                let expr = self.cx.as_expr(constant)?;
                (expr.source.is_some() || expr.opcode == Opcode::AddrSpaceCast).then(|| expr.operands[0].into())
            }
            _ => self.without_cast(pointer),
        };
        std::iter::successors(Some(pointer), source).take(MAX_STEPS + 1).last().unwrap_or(pointer)
    }

    fn object_size(self, object: Value) -> Option<u64> {
        if let Some(inst) = object.as_inst() {
            let Detail::Alloca(ty, _) = self[inst].detail else { return None };
            return self.cx.alloc_size(ty)?.fixed()?.checked_mul(self.as_u64(self.operand(inst, 0))?);
        }
        let global = self.cx.global(self.cx.as_global(object.as_const()?)?);
        global.as_variable()?.initializer?;
        if self.cx.is_interposable(global) {
            return None;
        }
        self.cx.alloc_size(global.value_type)?.fixed()
    }

    #[inline]
    fn stated_align(self, pointer: Value) -> Align {
        let cx = self.cx;
        let stated = match pointer.kind() {
            ValueKind::Inst(inst) => inst_align(self, inst),
            ValueKind::Arg(arg) => {
                let attrs = self.header().attrs.param(arg.index());
                cx.align_attr(attrs).or_else(|| cx.abi_align(cx.type_attr(attrs, AttrKind::StructRet)?))
            }
            ValueKind::Const(constant) => cx.as_global(constant).and_then(|id| cx.variable_align(cx.global(id))),
            _ => None,
        };
        stated.unwrap_or(Align::ONE)
    }

    fn known_align(self, pointer: Value) -> Align {
        let Displaced { base, offset, .. } = self.displaced(pointer);
        self.stated_align(base).at_offset(offset as u64)
    }
}

#[inline]
fn inst_align(function: Function<'_>, inst: Inst) -> Option<Align> {
    let cx = function.cx;
    match function[inst].detail {
        Detail::Alloca(_, align) => Some(align),
        Detail::Call(_) => function.call(inst)?.result_attrs().into_iter().filter_map(|set| cx.align_attr(set)).max(),
        _ => Align::new(cx.md_int(*cx.md_fields(function.attachment(inst, MdKind::ALIGN)?).first()?)?.to_u64()?),
    }
}
