//! Constant folding of an instruction in its function, whose floating-point environment may flush subnormals.

use sloyd_ir::{AttrKind, Block, Const, Function, Inst, Intrinsic, Opcode, Value};
use sloyd_semantics::{Math, fold};
use sloyd_target::int_type;
use smallvec::SmallVec;

use crate::{Analyses, Facts, Inspect, MathCall};

/// The value that an instruction has where its operands are the constants that `known` gives.
pub fn fold_with(function: Function<'_>, inst: Inst, known: impl Fn(Value) -> Option<Const>) -> Option<Const> {
    let known = |operand: Value| operand.as_const().or_else(|| known(operand));
    known(*function.operands(inst).first()?)?;
    fold_supposing(Facts::new(function, &Analyses::without_flow()), inst, &known)
}

/// Like [`fold_with`], where `known` is asked about every operand.
pub fn fold_supposing(facts: Facts<'_>, inst: Inst, known: &dyn Fn(Value) -> Option<Const>) -> Option<Const> {
    let function = facts.function;
    let data = &facts.function[inst];
    let operands = function.operands(inst);
    if matches!(data.opcode, Opcode::Alloca | Opcode::Store | Opcode::Phi) {
        return None;
    }
    let mut constants: SmallVec<[Const; 4]> = operands.iter().map(|&operand| known(operand)).collect::<Option<_>>()?;
    let flushes =
        is_float_arithmetic(facts, operands[0]) && !only_moves_bits(function, inst) && !facts.keeps_subnormals();
    if flushes {
        constants = constants.iter().map(|&constant| flushed(facts, constant, false)).collect::<Option<_>>()?;
    }
    let folded = match function.call(inst) {
        Some(call) if !call.info.bundles.is_empty() || data.opcode != Opcode::Call => return None,
        Some(call) if call.has_attr(AttrKind::StrictFP) && !only_moves_bits(function, inst) => return None,
        Some(call) => {
            let name = match call.intrinsic() {
                Some(Intrinsic::Target) => str::from_utf8(function.cx.global_name(call.direct_callee()?)).ok()?,
                Some(intrinsic) => intrinsic.name(),
                None if flushes => return None,
                None => return library_value(facts, inst),
            };
            fold::intrinsic(function.cx, name.strip_prefix("llvm.")?, data.ty, &constants[..call.args.len()])?
        }
        None => fold::instruction(function.cx, data.opcode, data.flags, data.detail, data.ty, &constants)?,
    };
    if flushes { flushed(facts, folded, true) } else { Some(folded) }
}

/// Whether an instruction on floats is no arithmetic, so that the floating-point environment does not touch it.
fn only_moves_bits(function: Function<'_>, inst: Inst) -> bool {
    use Opcode::*;
    matches!(function[inst].opcode, FNeg | BitCast | Freeze | ExtractElement | InsertElement | ShuffleVector)
        || matches!(function.intrinsic(inst), Some(Intrinsic::Fabs | Intrinsic::Copysign | Intrinsic::IsFpclass))
}

pub fn is_float_arithmetic(facts: Facts<'_>, operand: Value) -> bool {
    facts.function.cx.scalar_type(facts.function.type_of(operand)).is_float()
}

/// What arithmetic takes a constant to be, as its result or as its operand. None if that is not known.
fn flushed(facts: Facts<'_>, constant: Const, is_result: bool) -> Option<Const> {
    let cx = facts.function.cx;
    let ty = facts.function.cx.const_type(constant);
    let Some(format) = cx.scalar_type(ty).float_format() else { return Some(constant) };
    let (results, operands) = facts.subnormals(format);
    fold::map_lanes(cx, ty, &[constant], &|lane| match cx.as_float(lane[0]) {
        Some(number) => Some(cx.float(if is_result { results } else { operands }.apply(number)?)),
        None => Some(lane[0]),
    })
}

/// The value of a call of the math library on numbers, unless it is an error.
fn library_value(facts: Facts<'_>, inst: Inst) -> Option<Const> {
    let function = facts.function;
    let call = MathCall::of(facts.function, inst.into())?;
    if call.math == Math::Ilogb {
        let number = function.float(call.arguments[0]).filter(|number| number.is_finite() && !number.is_zero())?;
        return Some(function.cx.int_of(int_type(function.cx), number.exponent().into()));
    }
    call.evaluate(function).filter(|result| !result.is_error).map(|result| function.cx.float(result.value))
}

/// Where a branch or a switch goes when its condition is this constant; nothing unless that is a number.
pub fn successor_for(function: Function<'_>, end: Inst, condition: Const) -> Option<Block> {
    let is_true = function.cx.as_int(condition)?.is_one();
    match (function[end].opcode, function.operands(end)) {
        (Opcode::Br, &[_, if_true, if_false]) => if is_true { if_true } else { if_false }.as_block(),
        (Opcode::Switch, [_, default, cases @ ..]) => {
            cases.chunks(2).find(|case| case[0] == condition).map_or(*default, |case| case[1]).as_block()
        }
        _ => None,
    }
}
