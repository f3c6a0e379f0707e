//! Folds of float arithmetic and of the math library that rules cannot say, and the tables that say which to try.

mod classes;
pub mod conditions;
mod constant;
mod constrained;
mod demanded;
mod emit;
mod exact;
mod library;
mod powers;
mod products;
mod select;
mod sums;

use sloyd_ir::{Context, Opcode, Type};

use crate::folds::{Fold, Simplification, named};

#[inline]
pub fn simplifications(opcode: Opcode) -> &'static [Simplification] {
    match opcode {
        Opcode::FAdd | Opcode::FSub => named![sums::cancelled],
        Opcode::FMul | Opcode::FDiv => named![products::cancelled],
        Opcode::Call => named![constant::known_result],
        _ => &[],
    }
}

/// For an instruction whose result has type `ty`. These go after the rules.
#[inline]
pub fn folds(cx: &Context, opcode: Opcode, ty: Type) -> &'static [Fold] {
    use Opcode::*;
    match opcode {
        FAdd | FSub => named![select::added_zero, exact::arithmetic, sums::like_terms, sums::factor, sums::regroup],
        FMul => named![exact::arithmetic, products::with_constant, powers::product, products::regroup],
        FDiv => named![exact::reciprocal, products::with_constant, powers::quotient, products::of_quotient],
        And | Or if ty == Type::I1 => named![conditions::nested_pair],
        FNeg => named![select::negated_scaling],
        FpTrunc => named![exact::narrow],
        Trunc => named![exact::narrow_conversion],
        FCmp => named![exact::compare, exact::compare_rounded, classes::flushed_compare],
        ExtractValue => named![select::split_exponent],
        Ret => named![demanded::returned],
        Select if cx.scalar_type(ty).is_float() => named![select::magnitude, select::common_scaling],
        Call if cx.scalar_type(ty).is_float() => named![
            library::call,
            select::math_of_choice,
            powers::integer_power,
            select::narrow_magnitude,
            constrained::unused
        ],
        Call if cx.scalar_type(ty) == Type::I1 => named![classes::test, constrained::unused],
        _ => &[],
    }
}
