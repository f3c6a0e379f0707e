//! The cost model: what an instruction takes, in units of a simple machine instruction.

use sloyd_ir::{Function, Inst, Intrinsic, Opcode};

/// About how many simple machine instructions it takes.
pub fn cost(function: Function<'_>, inst: Inst) -> u32 {
    use Opcode::*;
    match function[inst].opcode {
        Phi | BitCast | PtrToInt | IntToPtr | Freeze | ExtractValue => 0,
        Trunc => function[inst].ty.int_width().is_none_or(|width| !function.cx.layout().is_native_width(width)).into(),
        GetElementPtr => function.operands(inst)[1..].iter().any(|index| !index.is_const()).into(),
        UDiv | SDiv | URem | SRem | FDiv | FRem => 4,
        Call if function.intrinsic(inst).is_some_and(is_marker) => 0,
        _ => 1,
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
