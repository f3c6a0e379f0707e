//! Sinking through a phi: an operation that all its incoming values share is done once, after it.
//!
//! ```text
//! phi(a + 1, b + 1)   =>   phi(a, b) + 1
//! ```

use sloyd_analysis::{Effects, Inspect};
use sloyd_ir::{Access, Block, Detail, Flags, Function, Inst, Md, MdKind, Opcode, Position, Value};
use sloyd_transform::shared_attachments;
use smallvec::SmallVec;

use crate::combiner::{Combiner, Rewrite};
use crate::matcher::should_retype;

type Insts = SmallVec<[Inst; 4]>;

pub fn common_operation(combiner: &mut Combiner<'_, '_>, phi: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let first = function.operands(phi).first()?.as_inst().filter(|&first| is_mergeable(function[first].opcode))?;
    let member = |value: &Value| {
        value.as_inst().filter(|&inst| are_alike(function, first, inst) && function.users(inst).all(|user| user == phi))
    };
    let members: Insts = function.operands(phi).iter().map(member).collect::<Option<_>>()?;
    let differs =
        |&index: &usize| members.iter().any(|&inst| function.operand(inst, index) != function.operand(first, index));
    let varying: SmallVec<[usize; 2]> = (0..function.operands(first).len()).filter(differs).collect();
    let place = function.first_insertion_point(function.block_of(phi))?;
    if !pays(combiner, phi, &members, &varying) {
        return None;
    }
    let mut operands: SmallVec<[Value; 4]> = function.operands(first).into();
    // A value of this block means its previous value on the way in, and its next one after the phis.
    let is_local = |(index, operand): (usize, &Value)| {
        !varying.contains(&index) && !combiner.simplifier().is_available_at_phi(*operand, phi)
    };
    if operands.iter().enumerate().any(is_local) {
        return None;
    }
    let flags = members.iter().fold(Flags::all(), |flags, &inst| flags & function[inst].flags);
    let detail = match members.iter().filter_map(|&inst| function.access(inst)).map(|access| access.align).min() {
        Some(align) => Detail::Access(Access::plain(align)),
        None => function[first].detail,
    };
    let opcode = function[first].opcode;
    let ty = function[phi].ty;
    for index in varying {
        let incoming: Vec<_> = members
            .iter()
            .zip(combiner.incoming(phi))
            .map(|(&inst, (_, from))| (combiner.operand(inst, index), from))
            .collect();
        operands[index] = build_phi(combiner, phi, &incoming);
    }
    let location = Some(combiner.location(first))
        .filter(|&location| members.iter().all(|&inst| combiner.location(inst) == location));
    combiner.build_at(Position::Before(place), location.unwrap_or(Md::NULL));
    let merged = combiner.emit(opcode, ty, &operands, flags, detail);
    let shared = shared_attachments(combiner.function(), &members).into_iter();
    for (kind, node) in shared.filter(|&(kind, _)| kind != MdKind::ANNOTATION) {
        combiner.set_attachment(merged, kind, node);
    }
    Some(Rewrite::Replace(merged.into()))
}

fn build_phi(combiner: &mut Combiner<'_, '_>, model: Inst, incoming: &[(Value, Block)]) -> Value {
    combiner.build_before(model);
    let ty = combiner.type_of(incoming[0].0);
    let phi = combiner.phi(ty, incoming);
    if !combiner.name(model).is_empty() {
        combiner.set_name_after(phi, model, ".in");
    }
    phi.into()
}

fn is_mergeable(opcode: Opcode) -> bool {
    use Opcode::*;
    opcode.is_binary()
        || opcode.is_cast()
        || opcode.is_compare()
        || matches!(opcode, GetElementPtr | Load | ExtractValue | InsertValue)
}

fn are_alike(function: Function<'_>, a: Inst, b: Inst) -> bool {
    let types = |inst| function.operands(inst).iter().map(|&operand| function.type_of(operand));
    function[a].opcode == function[b].opcode
        && (function[a].detail == function[b].detail || function[a].opcode == Opcode::Load)
        && types(a).eq(types(b))
}

/// Whether the merged form is valid, and needs no more phis than there are now.
fn pays(combiner: &Combiner<'_, '_>, phi: Inst, members: &[Inst], varying: &[usize]) -> bool {
    let function = combiner.function();
    let first = members[0];
    let column = |index: usize| members.iter().map(move |&inst| function.operand(inst, index));
    let is_slot = |pointer: Value| function.opcode(pointer) == Some(Opcode::Alloca);
    match function[first].opcode {
        Opcode::InsertValue => true,
        _ if varying.len() > 1 => false,
        // A constant index, and an offset from a stack slot, cost nothing where they are.
        Opcode::GetElementPtr => {
            let is_fixed = |&inst: &Inst| {
                is_slot(function.operand(inst, 0)) && function.operands(inst)[1..].iter().all(|index| index.is_const())
            };
            varying.iter().all(|&index| index == 0 || !column(index).any(Value::is_const))
                && !members.iter().all(is_fixed)
        }
        Opcode::Load => members
            .iter()
            .zip(function.incoming(phi))
            .all(|(&load, (_, from))| function.block_of(load) == from && may_delay(function, load)),
        opcode if opcode.is_cast() => {
            let widths = function[phi].ty.int_width().zip(function.type_of(function.operand(first, 0)).int_width());
            widths.is_none_or(|(from, to)| should_retype(function.cx, from, to))
        }
        _ => true,
    }
}

/// Whether a load gives the same at the end of its block, and does not read a stack slot that could be a register.
fn may_delay(function: Function<'_>, load: Inst) -> bool {
    let pointer = function.operand(load, 0);
    let mut later = std::iter::successors(function.next(load), |&inst| function.next(inst));
    let base = function
        .as_op(pointer, Opcode::GetElementPtr)
        .filter(|&gep| function.operands(gep)[1..].iter().all(|index| index.is_const()));
    let is_plain_use = |user: Inst| function.accessed_pointer(user) == Some(pointer);
    let is_promotable = match base {
        Some(gep) => function.opcode(function.operand(gep, 0)) == Some(Opcode::Alloca),
        None => function.as_op(pointer, Opcode::Alloca).is_some_and(|slot| {
            function[slot].flags.contains(Flags::SWIFTERROR) || function.users(slot).all(is_plain_use)
        }),
    };
    let is_swift_error = pointer.as_arg().is_some_and(|arg| {
        function.cx.has_attr(function.header().attrs.param(arg.index()), sloyd_ir::AttrKind::SwiftError)
    });
    function.is_simple_access(load)
        && !is_promotable
        && !is_swift_error
        && !later.any(|inst| function.may_write_memory(inst))
}

/// A phi of several `zext`s and of constants that fit.
pub fn narrow(combiner: &mut Combiner<'_, '_>, phi: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let operands = combiner.operands(phi);
    let source = |value: Value| function.operands_of(value, Opcode::ZExt).map(|[source]| source);
    if operands.len() <= 2 {
        return None;
    }
    let narrow = function.type_of(operands.iter().copied().find_map(source)?);
    let narrowed = |(value, from): (Value, Block)| match function.as_int(value) {
        Some(int) => narrow
            .int_width()
            .filter(|&width| int.active_bits() <= width)
            .map(|width| (function.cx.int(int.trunc(width)).into(), from)),
        None => source(value)
            .filter(|&source| function.type_of(source) == narrow && function.users(value).all(|user| user == phi))
            .map(|source| (source, from)),
    };
    let incoming: Vec<(Value, Block)> = function.incoming(phi).map(narrowed).collect::<Option<_>>()?;
    let constants = incoming.iter().filter(|(value, _)| value.is_const()).count();
    // With one `zext`, moving it the other way is the canonical form.
    let place = function.first_insertion_point(function.block_of(phi))?;
    if constants == 0 || incoming.len() - constants <= 1 {
        return None;
    }
    let ty = function[phi].ty;
    let narrow = build_phi(combiner, phi, &incoming);
    combiner.build_before(place);
    Some(Rewrite::Replace(combiner.build_cast(Opcode::ZExt, narrow, ty)))
}
