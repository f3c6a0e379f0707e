//! Types, constants and globals as nodes. The same constant of two modules is one node.

use sloyd_ir::{
    Const, ConstKind, Context, Flags, Function, GlobalId, GlobalKind, Int, Linkage, Opcode, Type, UnnamedAddr,
};
use sloyd_semantics::Sort;

use super::graph::{Id, Kind, Ty};
use super::{Proof, Simulation, Stuck, fail};
use crate::machine::{Side, are_alike, counterpart, parts};
use crate::term::Digest;

pub struct GlobalRecord {
    /// As the source's module has it, or else the target's.
    pub key: (Side, GlobalId),
    /// How many bytes it surely has, and how they are aligned.
    pub size: u64,
    pub align: u64,
    /// Whether it may be another global under a second name.
    pub may_be_shared: bool,
}

pub fn ty_of(cx: &Context, ty: Type) -> Proof<Ty> {
    if ty == Type::PTR {
        return Ok(Ty::Pointer);
    }
    if let Some(sort) = Sort::of(ty) {
        return Ok(Ty::Number(sort));
    }
    let parts = parts(cx, ty).map_err(|what| Stuck(what.0))?;
    let shape = |(part, offset)| (cx.scalar_type(part), cx.lanes(part).map(|lanes| lanes.count), offset);
    let shapes: Vec<_> = parts.into_iter().map(shape).collect();
    if !shapes.iter().all(|(scalar, ..)| scalar.is_primitive()) {
        return fail("a number of so many bits");
    }
    Ok(Ty::Other(Digest::of((shapes, cx.store_size(ty).map(|size| size.min)))))
}

impl Simulation<'_, '_> {
    pub(super) fn constant(&mut self, function: Function<'_>, constant: Const) -> Proof<Id> {
        let cx = function.cx;
        let ty = ty_of(cx, cx.const_type(constant))?;
        let mut operands = Vec::new();
        for &operand in cx.const_operands(constant) {
            operands.push(self.constant(function, operand)?);
        }
        let kind = match cx.const_kind(constant) {
            ConstKind::Int(value) => Kind::Number(value),
            ConstKind::Float(value) => Kind::Number(value.to_int_bits()),
            ConstKind::Zero if ty == Ty::Pointer => Kind::Number(Int::zero(64)),
            ConstKind::Undef => Kind::Undef,
            ConstKind::Poison => Kind::Poison,
            ConstKind::Zero => Kind::Other(Digest::of("zero"), Flags::empty()),
            ConstKind::Aggregate(_) => Kind::Other(Digest::of("aggregate"), Flags::empty()),
            ConstKind::Splat(lane) => {
                operands = vec![self.constant(function, lane)?];
                Kind::Other(Digest::of("splat"), Flags::empty())
            }
            ConstKind::Bytes(bytes) => Kind::Other(Digest::of(bytes), Flags::empty()),
            ConstKind::Global(id) => Kind::Global(self.global(function, id)?),
            ConstKind::Expr(expr) if expr.in_range.is_none() && expr.mask.is_empty() => match expr.source {
                Some(source) if expr.opcode == Opcode::GetElementPtr => {
                    return self.address(cx, source, expr.flags, &operands);
                }
                _ => return Ok(self.operation(expr.opcode, None, expr.flags, ty, &operands)),
            },
            _ => return fail("such a constant"),
        };
        Ok(self.graph.node(kind, ty, &operands))
    }

    fn global(&mut self, function: Function<'_>, id: GlobalId) -> Proof<usize> {
        let (cx, global) = (function.cx, function.cx.global(id));
        if global.linkage == Linkage::ExternWeak {
            return fail("a global that may be null");
        }
        let [from, to] = self.subjects.map(|subject| subject.function.cx);
        let key = match self.side {
            Side::Source => counterpart(cx, id, to).or_else(|| merged_into(cx, id, to)),
            Side::Target => Some(id),
        };
        let key = key.map_or((Side::Source, id), |id| (Side::Target, id));
        if let Some(index) = self.globals.iter().position(|known| known.key == key) {
            return Ok(index);
        }
        // Without a name, it is known by its order, which a module pass may have changed.
        if global.name.is_none() && !std::ptr::eq(from, to) {
            return fail("a global without a name");
        }
        let (cx, global) = if key.0 == Side::Target { (to, to.global(key.1)) } else { (cx, global) };
        let size = global.as_variable().and(cx.alloc_size(global.value_type)).and_then(|size| size.fixed());
        let raised = self.subjects[1].function.raised_align(key.1).filter(|_| key.0 == Side::Target);
        self.globals.push(GlobalRecord {
            key,
            size: size.unwrap_or(0),
            align: cx.variable_align(global).max(raised).map_or(1, |align| align.bytes()),
            may_be_shared: matches!(global.kind, GlobalKind::Alias(_) | GlobalKind::IFunc(_)),
        });
        Ok(self.globals.len() - 1)
    }
}

/// For a constant whose address does not matter, an equal one of another module.
fn merged_into(from: &Context, id: GlobalId, to: &Context) -> Option<GlobalId> {
    let global = from.global(id);
    let value = from.constant_value(global).filter(|_| global.unnamed_addr == Some(UnnamedAddr::Global))?;
    let is_equal = |&other: &GlobalId| {
        to.constant_value(to.global(other)).is_some_and(|other| are_alike(from, value, to, other))
            && to.variable_align(to.global(other)) >= from.variable_align(global)
    };
    to.globals().iter().copied().find(is_equal)
}
