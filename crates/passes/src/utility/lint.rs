//! `lint`: valid IR that is surely undefined, or most unlikely to be meant. It looks only at constants and at one instruction.

use std::fmt::Write;

use sloyd_analysis::Pointers;
use sloyd_ir::{Access, AttrKind, Call, Function, GlobalKind, Inst, Opcode, Value};
use sloyd_text::FunctionPrinter;

use crate::{Analyses, Report};

pub fn run(function: Function<'_>, _: &Analyses, report: &mut Report) {
    let mut printer = FunctionPrinter::new(function);
    for inst in function.all_insts() {
        if let Some(complaint) = complaint(function, inst) {
            let name = String::from_utf8_lossy(function.cx.global_name(function.id));
            _ = writeln!(report.messages, "in '@{name}': {complaint}\n  {}", printer.instruction(inst));
        }
    }
}

fn complaint(function: Function<'_>, inst: Inst) -> Option<&'static str> {
    let (cx, opcode, operands) = (function.cx, function[inst].opcode, function.operands(inst));
    if let (Some(pointer), Some(access)) = (function.accessed_pointer(inst), function.access(inst)) {
        return of_access(function, inst, pointer, access);
    }
    if let Some(call) = function.call(inst) {
        return of_call(function, &call);
    }
    let constant = |index: usize| cx.as_splat_int(operands.get(index)?.as_const()?);
    let is_beyond = |index: usize| {
        let lanes = cx.element_count(function.type_of(operands[0]));
        function.as_u64(operands[index]).zip(lanes).is_some_and(|(lane, count)| lane >= count)
    };
    Some(match opcode {
        _ if opcode.is_int_division() && (is_undefined(function, operands[1]) || constant(1)?.is_zero()) => {
            "undefined behaviour: a division by zero"
        }
        _ if opcode.is_shift()
            && constant(1)?
                .to_u64()
                .is_none_or(|amount| amount >= constant(1).map_or(0, |amount| amount.width()).into()) =>
        {
            "poison: the amount of the shift is too large"
        }
        Opcode::ExtractElement if is_beyond(1) => "poison: the vector has no such lane",
        Opcode::InsertElement if is_beyond(2) => "poison: the vector has no such lane",
        Opcode::Br | Opcode::Switch | Opcode::IndirectBr if is_undefined(function, operands[0]) => {
            "undefined behaviour: a branch on undef or poison"
        }
        Opcode::Ret if function.has_attr(AttrKind::NoReturn) => "undefined behaviour: a 'noreturn' function returns",
        Opcode::Ret if is_on_stack(function, *operands.first()?) => {
            "unusual: the result points into the function's own frame"
        }
        Opcode::Alloca if function.block_of(inst) != function.entry() && constant(0).is_some() => {
            "slow: an 'alloca' of constant size lies outside the entry block"
        }
        _ => return None,
    })
}

fn is_undefined(function: Function<'_>, value: Value) -> bool {
    value.as_const().is_some_and(|constant| function.cx.is_undef_or_poison(constant))
}

fn is_on_stack(function: Function<'_>, value: Value) -> bool {
    function.type_of(value).is_ptr() && function.as_op(function.underlying_object(value), Opcode::Alloca).is_some()
}

fn is_invalid_pointer(function: Function<'_>, pointer: Value) -> bool {
    let is_null = pointer.as_const().is_some_and(|constant| function.cx.is_zero(constant));
    is_undefined(function, pointer)
        || is_null && function.type_of(pointer).address_space().is_some_and(|space| !function.null_is_valid(space))
}

fn of_access(function: Function<'_>, inst: Inst, pointer: Value, access: Access) -> Option<&'static str> {
    let (cx, place) = (function.cx, function.displaced(pointer));
    if is_invalid_pointer(function, function.underlying_object(pointer)) {
        return Some("undefined behaviour: an access through a null or undefined pointer");
    }
    let global = place.base.as_const().and_then(|base| cx.as_global(base)).map(|id| cx.global(id));
    let is_constant = global.is_some_and(|global| match &global.kind {
        GlobalKind::Variable(variable) => variable.constant,
        _ => global.as_function().is_some(),
    });
    if is_constant && function[inst].opcode != Opcode::Load {
        return Some("undefined behaviour: a write to a constant or to code");
    }
    let ty = match function[inst].opcode {
        Opcode::Load => function[inst].ty,
        opcode => function.type_of(function.operand(inst, usize::from(opcode != Opcode::Store))),
    };
    let (size, object_size) = (cx.store_size(ty)?.fixed()?, function.object_size(place.base)?);
    if place.offset < 0 || (place.offset as u64).saturating_add(size) > object_size {
        return Some("undefined behaviour: an access beyond the bounds of its object");
    }
    (function.known_align(pointer) < access.align)
        .then_some("undefined behaviour: the object may be less aligned than the access")
}

fn of_call(function: Function<'_>, call: &Call<'_>) -> Option<&'static str> {
    if is_invalid_pointer(function, call.callee) {
        return Some("undefined behaviour: a call through a null or undefined pointer");
    }
    let callee =
        call.callee.as_const().and_then(|callee| function.cx.as_global(callee)).map(|id| function.cx.global(id));
    if let Some((callee, header)) = callee.and_then(|callee| Some((callee, callee.as_function()?))) {
        if header.convention != call.info.convention {
            return Some("undefined behaviour: the call and its callee differ in their calling conventions");
        }
        if callee.value_type != call.info.function_type {
            return Some("unusual: the call and its callee differ in their types");
        }
    }
    let is_lent = |(index, &argument): (usize, &Value)| {
        is_on_stack(function, argument) && !call.has_param_attr(index, AttrKind::ByVal)
    };
    let is_tail = matches!(call.info.tail, sloyd_ir::TailKind::Tail | sloyd_ir::TailKind::MustTail);
    (is_tail && call.args.iter().enumerate().any(is_lent))
        .then_some("undefined behaviour: a tail call is given an 'alloca'")
}
