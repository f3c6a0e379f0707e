//! Regrouping of products and quotients that `reassoc` and `arcp` license.
//!
//! ```text
//! (x / y) * y     =>   x
//! (x * 2) * 3     =>   x * 6
//! ```

use sloyd_analysis::Inspect;
use sloyd_ir::Opcode::{FAdd, FDiv, FMul, FSub};
use sloyd_ir::{Flags, FloatClass, Inst, Intrinsic, Opcode, Value};

use super::emit::{Emitter, is_number, licensed, licensed_call, private};
use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// `sqrt(x) * sqrt(x)`, `(x / y) * y` and `(x * y) / y`.
pub fn cancelled(simplifier: Simplifier<'_, '_>, inst: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let opcode = function[inst].opcode;
    let flags = function[inst].flags;
    let [left, right] = function.operands_of(inst.into(), opcode)?;
    if !flags.contains(Flags::REASSOC | Flags::NNAN) {
        return None;
    }
    if !function.flags(left).contains(Flags::REASSOC) {
        return None;
    }
    match (opcode, function.as_intrinsic(left)) {
        (FDiv, _) => function.other_operand(left, FMul, right),
        (_, Some((Intrinsic::Sqrt, &[x]))) => (left == right && flags.contains(Flags::NSZ)).then_some(x),
        _ => None,
    }
}

/// `a opcode b` for two constants, unless it overflows or underflows, which the separate steps may not.
fn joined(combiner: &Combiner<'_, '_>, a: Value, opcode: Opcode, b: Value) -> Option<Value> {
    if !a.is_const() || !b.is_const() {
        return None;
    }
    let value = combiner.simplifier().binary(opcode, a, b)?;
    combiner.facts().known_float(value).never(!FloatClass::NORMAL).then_some(value)
}

/// The constants of a product or a quotient and of its operand merge.
pub fn with_constant(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let opcode = combiner[inst].opcode;
    let flags = combiner[inst].flags;
    let [left, right] = licensed(combiner, inst.into(), opcode)?;
    let (part, c) = match opcode {
        FMul => (left, right),
        _ => flags.contains(Flags::ARCP).then_some((right, left))?,
    };
    let inner = combiner.function().opcode(part)?;
    if !c.is_const() {
        return None;
    }
    let [a, b] = licensed(combiner, part, inner)?;
    let join = |x, opcode, y| joined(combiner, x, opcode, y);
    let (x, operation, y) = match (opcode, inner) {
        // With `nsz` too, factors may be taken in any order, even if their product is subnormal.
        (FMul, FMul) if flags.contains(Flags::NSZ) && b.is_const() => {
            (a, FMul, combiner.simplifier().binary(FMul, b, c)?)
        }
        (FMul, FMul) => (a, FMul, join(b, FMul, c)?),
        (FMul, FDiv) if a.is_const() && combiner.has_one_use(part) => (join(a, FMul, c)?, FDiv, b),
        (FMul, FDiv) => match join(c, FDiv, b) {
            Some(factor) => (a, FMul, factor),
            None => {
                if !combiner.has_one_use(part) {
                    return None;
                }
                (a, FDiv, join(b, FDiv, c)?)
            }
        },
        (FMul, FAdd | FSub) if combiner.has_one_use(part) && (a.is_const() || b.is_const()) => {
            if !combiner.facts().known_float(c).never(!FloatClass::NORMAL - FloatClass::SUBNORMAL) {
                return None;
            }
            let mut emit = Emitter::sharing(combiner, inst, &[part]);
            let second = emit.apply(b, FMul, c);
            return emit.nested((a, FMul, c), inner, second);
        }
        (FDiv, FMul) => (join(c, FDiv, b)?, FDiv, a),
        (FDiv, FDiv) => (join(c, FMul, b)?, FDiv, a),
        _ => return None,
    };
    Some(Rewrite::Replace(Emitter::sharing(combiner, inst, &[part]).apply(x, operation, y)))
}

/// Divisions go last, where they may meet and merge, and equal factors go together.
pub fn regroup(combiner: &mut Combiner<'_, '_>, product: Inst) -> Option<Rewrite> {
    let [left, right] = licensed(combiner, product.into(), FMul)?;
    let function = combiner.function();
    let flags = combiner[product].flags;
    let radicand = |root| licensed_call(combiner, root, Intrinsic::Sqrt).map(|[x]| x);
    if let Some([a, b]) = licensed(combiner, left, FDiv)
        && left == right
        && flags.contains(Flags::NNAN | Flags::NSZ)
        && function.users(left).count() == 2
        && let [over, under] = [a, b].map(radicand)
        && over.is_some() != under.is_some()
    {
        let mut emit = Emitter::sharing(combiner, product, &[left]);
        let [a, b] = [(over, a), (under, b)].map(|(square, x)| square.unwrap_or_else(|| emit.apply(x, FMul, x)));
        return Some(Rewrite::Replace(emit.apply(a, FDiv, b)));
    }
    for (part, other) in [(left, right), (right, left)] {
        let quotient = licensed(combiner, part, FDiv);
        let is_own_root = |[one, root]: [Value; 2]| {
            flags.contains(Flags::NSZ) && is_number(function, one, 1.0) && radicand(root) == Some(other)
        };
        if let Some([a, b]) = quotient.filter(|&quotient| function.has_one_use(part) || is_own_root(quotient)) {
            return Emitter::sharing(combiner, product, &[part]).nested((a, FMul, other), FDiv, b);
        }
        if let Some(rest) = private(combiner, part, FMul)
            .and(function.other_operand(part, FMul, other))
            .filter(|&rest| rest != other && !other.is_const())
        {
            return Emitter::sharing(combiner, product, &[part]).nested((other, FMul, other), FMul, rest);
        }
    }
    None
}

pub fn of_quotient(combiner: &mut Combiner<'_, '_>, quotient: Inst) -> Option<Rewrite> {
    let [left, right] = licensed(combiner, quotient.into(), FDiv)?;
    let function = combiner.function();
    let flags = combiner[quotient].flags;
    if let Some(rest) = licensed(combiner, right, FMul).and(function.other_operand(right, FMul, left))
        && flags.contains(Flags::NNAN)
    {
        return Some(Rewrite::Replace(Emitter::sharing(combiner, quotient, &[right]).reciprocal(rest)));
    }
    if !flags.contains(Flags::ARCP) {
        return None;
    }
    if let Some([x, y]) = private(combiner, left, FDiv).filter(|[_, y]| !y.is_const() || !right.is_const()) {
        let mut emit = Emitter::sharing(combiner, quotient, &[left]);
        let divisor = emit.apply(y, FMul, right);
        return Some(Rewrite::Replace(emit.apply(x, FDiv, divisor)));
    }
    if let Some([radicand]) = licensed_call(combiner, right, Intrinsic::Sqrt) {
        let [x, y] = private(combiner, radicand, FDiv)?;
        if !function.has_one_use(right) || !function.flags(right).contains(Flags::ARCP) {
            return None;
        }
        let inverse = Emitter::new(combiner, radicand.as_inst()?).apply(y, FDiv, x);
        let root = Emitter::new(combiner, right.as_inst()?).intrinsic(Intrinsic::Sqrt, &[inverse]);
        return Some(Rewrite::Replace(Emitter::new(combiner, quotient).apply(left, FMul, root)));
    }
    let is_worth_it = |&[x, y]: &[Value; 2]| {
        is_number(function, x, 1.0) || function.has_one_use(right) && (!y.is_const() || !left.is_const())
    };
    let [x, y] = licensed(combiner, right, FDiv).filter(is_worth_it)?;
    Emitter::sharing(combiner, quotient, &[right]).nested((y, FMul, left), FDiv, x)
}
