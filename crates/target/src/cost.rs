//! The cost model: what an instruction takes, in units of a simple machine instruction.

use sloyd_ir::{Function, Inst, Intrinsic, Opcode};

pub const DIVISION_COST: u32 = 4;
/// The instructions that save and restore the registers which a call spoils.
const CALL_SPILLS: u32 = 5;

/// About how long it takes, not counting what a call does.
pub fn cost(function: Function<'_>, inst: Inst) -> u32 {
    use Opcode::*;
    match function[inst].opcode {
        Phi | BitCast | PtrToInt | IntToPtr | Freeze | ExtractValue => 0,
        Trunc => function[inst].ty.int_width().is_none_or(|width| !function.cx.layout().is_native_width(width)).into(),
        GetElementPtr => function.operands(inst)[1..].iter().any(|index| !index.is_const()).into(),
        UDiv | SDiv | URem | SRem | FDiv | FRem => DIVISION_COST,
        Call if function.intrinsic(inst).is_some_and(is_marker) => 0,
        _ => 1,
    }
}

/// About how much code it is.
pub fn code_size(function: Function<'_>, inst: Inst) -> u32 {
    let operands = function.operands(inst).len() as u32;
    match (function[inst].opcode, function.call(inst)) {
        (Opcode::Ret | Opcode::Unreachable | Opcode::Alloca, _) => 0,
        (Opcode::Br, _) => u32::from(operands > 1),
        // A comparison and a branch for each case, or an entry in a table.
        (Opcode::Switch, _) => (operands - 2).min(operands / 2 + 3),
        (_, Some(call)) if call.intrinsic().is_none() => call_size(call.args.len()),
        _ => cost(function, inst).min(1),
    }
}

/// The [size](code_size) of a call with so many arguments.
pub fn call_size(arguments: usize) -> u32 {
    CALL_SPILLS + 1 + arguments as u32
}

/// What one more copy of it costs. A call holds up the code around it, as a division does.
pub fn duplication_cost(function: Function<'_>, inst: Inst) -> u32 {
    if function[inst].opcode.is_call() && function.intrinsic(inst).is_none() {
        DIVISION_COST
    } else {
        cost(function, inst)
    }
}

/// Whether an intrinsic only tells the optimizer something, and becomes no code.
pub fn is_marker(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        Assume
            | LifetimeStart
            | LifetimeEnd
            | InvariantStart
            | InvariantEnd
            | ExperimentalNoaliasScopeDecl
            | Sideeffect
            | Pseudoprobe
            | Expect
            | IsConstant
            | Objectsize
            | LaunderInvariantGroup
            | StripInvariantGroup
            | Annotation
            | VarAnnotation
            | PtrAnnotation
            | Donothing
    )
}
