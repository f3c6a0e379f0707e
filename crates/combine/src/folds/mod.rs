//! The folds that rules cannot say, one topic a file, and the tables that say which to try for each opcode.
//!
//! A fold either gives `None` and leaves the IR as it was, or says what it did. Tables are tried in order.

mod associate;
mod branch;
mod conditions;
mod demanded;
mod freeze;
pub mod invert;
mod landing;
mod logarithm;
mod negate;
mod overflow;
mod permute;
mod phi;
mod phi_operands;
mod phi_slices;
mod pointer_casts;
mod recurrence;
mod retype;
mod select;
mod select_bits;
mod term;
mod through;
mod truth_table;

use sloyd_ir::{Inst, Opcode, Value};

use crate::combiner::{Combiner, Rewrite};
use crate::floats::conditions as float_conditions;
use crate::flow;
use crate::simplify::{self, Simplifier};

/// A name, for traces, and a function that may change the IR.
pub type Fold = (&'static str, fn(&mut Combiner<'_, '_>, Inst) -> Option<Rewrite>);

/// A name, and a function that finds an existing value or a constant. These serve `instsimplify` too.
pub type Simplification = (&'static str, fn(Simplifier<'_, '_>, Inst) -> Option<Value>);

macro_rules! named {
    ($($topic:ident::$fold:ident),*) => {
        &[$((concat!(stringify!($topic), "::", stringify!($fold)), $topic::$fold)),*]
    };
}

pub(crate) use named;

#[inline]
pub fn simplifications(opcode: Opcode) -> &'static [Simplification] {
    use Opcode::*;
    match opcode {
        Phi => named![simplify::common_incoming],
        Call => named![overflow::constant_pair],
        PtrToInt => named![pointer_casts::round_trip],
        BitCast => named![pointer_casts::same_type],
        _ => &[],
    }
}

/// Those that go before the rules.
#[inline]
pub fn early(opcode: Opcode) -> &'static [Fold] {
    use Opcode::*;
    match opcode {
        Add | Mul => named![associate::regroup, through::symmetric, through::with_constant],
        And | Or | Xor => named![associate::regroup, associate::distribute, demanded::bits, through::symmetric],
        FAdd | FMul => named![associate::constant_second, through::symmetric, through::with_constant],
        Shl | LShr | AShr => named![through::with_constant],
        UDiv => named![logarithm::shift],
        ICmp => named![invert::early_predicate, through::symmetric, demanded::compared_bits, truth_table::compare],
        FCmp => named![associate::constant_second, through::symmetric],
        Trunc => named![retype::narrow],
        ZExt | SExt => named![retype::widen],
        Select => named![select::shared_count],
        Call => named![flow::assume, associate::constant_second, through::symmetric],
        _ => &[],
    }
}

/// Those that go after the rules.
#[inline]
pub fn late(opcode: Opcode) -> &'static [Fold] {
    use Opcode::*;
    match opcode {
        Add => named![demanded::bits, through::selects, through::phis, recurrence::join],
        Sub => named![
            invert::operands,
            negate::subtrahend,
            through::with_constant,
            demanded::bits,
            through::selects,
            through::phis
        ],
        Mul => named![
            negate::factor,
            associate::distribute,
            demanded::bits,
            through::selects,
            through::phis,
            through::first_phi,
            logarithm::shift,
            recurrence::join
        ],
        UDiv | SDiv | URem | SRem => named![through::with_constant, demanded::bits, through::phis],
        Shl | LShr | AShr => named![demanded::bits, through::selects, through::phis],
        And => named![
            float_conditions::pair,
            conditions::pair,
            through::with_constant,
            invert::logic,
            through::selects,
            through::phis,
            through::first_phi,
            associate::absorb,
            recurrence::idempotent,
            recurrence::join
        ],
        Or => named![
            float_conditions::pair,
            conditions::pair,
            through::with_constant,
            permute::bytes_or_bits,
            invert::logic,
            through::selects,
            through::phis,
            through::first_phi,
            associate::absorb,
            recurrence::idempotent,
            recurrence::join
        ],
        Xor => named![
            float_conditions::pair,
            conditions::pair,
            invert::complement,
            through::with_constant,
            through::selects,
            through::phis,
            through::first_phi,
            recurrence::join
        ],
        FAdd => named![through::selects, through::phis],
        FMul => named![through::selects, through::phis],
        FSub => named![through::with_constant, through::selects, through::phis],
        FDiv => named![through::with_constant, through::selects, through::phis],
        FRem => named![through::with_constant],
        FpTrunc => named![through::cast],
        ICmp => named![
            invert::predicate,
            pointer_casts::compare,
            through::compare,
            invert::operands,
            conditions::dominated,
            overflow::from_compare
        ],
        FCmp => named![through::compare],
        Trunc => named![through::cast, demanded::bits],
        ZExt | SExt | FpToUi | FpToSi | UiToFp | SiToFp | FpExt => named![through::cast],
        BitCast => named![pointer_casts::bitcast_twice, through::cast],
        PtrToInt | IntToPtr => named![pointer_casts::through_pointer_width, through::cast],
        Select => named![
            conditions::pair,
            float_conditions::pair,
            select::substitute,
            select_bits::move_bit,
            select::known_arm,
            select::reuse_constant,
            demanded::bits,
            invert::logic,
            select::as_phi,
            through::condition
        ],
        Phi => named![
            phi_operands::common_operation,
            phi_operands::narrow,
            phi::dead_cycle,
            phi::single_source,
            phi::only_tested,
            phi::duplicate,
            phi::spells_condition,
            phi_slices::slice,
            recurrence::dependent
        ],
        Freeze => named![freeze::constant, through::cast, freeze::recurrence, freeze::push, freeze::share],

        Call => {
            named![
                overflow::decided,
                overflow::constant_operand,
                demanded::bits,
                permute::bytes_or_bits,
                through::intrinsic
            ]
        }
        Br => named![branch::condition, flow::constant_condition],
        Switch => named![
            branch::switch_operand,
            branch::shifted_switch,
            branch::selected_switch,
            branch::narrow_switch,
            flow::constant_condition
        ],
        LandingPad => named![landing::clauses],
        AddrSpaceCast => named![pointer_casts::space_twice],
        Unreachable => named![flow::before_unreachable],
        _ => &[],
    }
}
