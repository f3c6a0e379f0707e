//! Regrouping of sums that `reassoc` and `nsz` license.
//!
//! These hold for real numbers and may change how a result is rounded, so no solver for floats could prove them.

use sloyd_analysis::Inspect;
use sloyd_ir::Opcode::{FAdd, FDiv, FMul, FNeg, FSub};
use sloyd_ir::{Flags, Float, FloatClass, Inst, Intrinsic, Opcode, Value};
use smallvec::{SmallVec, smallvec};

use super::emit::{Emitter, convert, is_number, licensed, licensed_call, private};
use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// Sums need both: regrouping them can change the sign of a zero.
const LICENCE: Flags = Flags::REASSOC.union(Flags::NSZ);

fn operands(combiner: &Combiner<'_, '_>, sum: Inst) -> Option<(Value, Opcode, Value)> {
    let (left, right) = (combiner.operand(sum, 0), combiner.operand(sum, 1));
    combiner[sum].flags.contains(LICENCE).then_some((left, combiner[sum].opcode, right))
}

/// `(x + y) - y`, `y - (y - x)` and `(x - y) + y`.
pub fn cancelled(simplifier: Simplifier<'_, '_>, sum: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let opcode = simplifier.facts.function[sum].opcode;
    let [left, right] = function.operands_of(sum.into(), opcode)?;
    if !function[sum].flags.contains(LICENCE) {
        return None;
    }
    let is_licensed = |value: &Value| function.flags(*value).contains(Flags::REASSOC);
    let difference = |value| function.operands_of::<2>(Some(value).filter(is_licensed)?, FSub);
    if opcode == FAdd {
        return [(left, right), (right, left)]
            .into_iter()
            .find_map(|(part, y)| difference(part).filter(|d| d[1] == y).map(|d| d[0]));
    }
    let addend = Some(left).filter(is_licensed).and_then(|left| function.other_operand(left, FAdd, right));
    addend.or_else(|| difference(right).filter(|d| d[0] == left).map(|d| d[1]))
}

/// A multiple of a value, or a number alone.
#[derive(Clone, Copy)]
struct Term {
    factor: Float,
    value: Option<Value>,
}

type Terms = SmallVec<[Term; 4]>;

/// `factor * value`, opened one level if `opens`.
fn terms(combiner: &Combiner<'_, '_>, value: Value, factor: Float, opens: bool) -> Option<Terms> {
    let term = |value: Value, factor: Float| match combiner.function().float(value) {
        Some(number) => Term { factor: factor * number, value: None },
        None => Term { factor, value: Some(value) },
    };
    if !opens {
        return Some(smallvec![term(value, factor)]);
    }
    let opcode = combiner.function().opcode(value)?;
    let [a, b] = licensed(combiner, value, opcode)?;
    match opcode {
        FAdd => Some(smallvec![term(a, factor), term(b, factor)]),
        FSub => Some(smallvec![term(a, factor), term(b, factor.negate())]),
        FMul => Some(smallvec![term(a, factor * combiner.function().float(b)?)]),
        _ => None,
    }
}

/// Adds up the multiples of each value. The number goes last, and zeros go.
fn collected(terms: impl Iterator<Item = Term>) -> Terms {
    let mut sums = Terms::new();
    for term in terms {
        match sums.iter_mut().find(|sum| sum.value == term.value) {
            Some(sum) => sum.factor = sum.factor + term.factor,
            None => sums.push(term),
        }
    }
    sums.retain(|sum| !sum.factor.is_zero());
    sums.sort_by_key(|sum| sum.value.is_none());
    sums
}

impl Term {
    fn is_times(self, number: f64) -> bool {
        self.value.is_some() && self.factor.abs() == convert(number, self.factor.format())
    }

    /// Whether it is built as its magnitude, and subtracted.
    fn is_subtracted(self) -> bool {
        self.factor.is_negative() && (self.is_times(1.0) || self.is_times(2.0))
    }
}

/// A sum of sums and multiples whose like terms merge, so that it takes fewer instructions.
pub fn like_terms(combiner: &mut Combiner<'_, '_>, sum: Inst) -> Option<Rewrite> {
    let (left, opcode, right) = operands(combiner, sum)?;
    let one = Float::one(combiner.cx.scalar_type(combiner[sum].ty).float_format()?);
    let (terms, opened) =
        [(true, true), (false, true), (true, false)].into_iter().find_map(|(opens_left, opens_right)| {
            let rest = terms(combiner, right, one.with_sign(opcode == FSub), opens_right)?;
            let terms = collected(terms(combiner, left, one, opens_left)?.into_iter().chain(rest));
            let products = terms.iter().filter(|term| term.value.is_some() && !term.is_times(1.0)).count();
            let negation = usize::from(terms.iter().all(|term| term.is_subtracted()));
            let frees_both = opens_left && opens_right && combiner.has_one_use(left) && combiner.has_one_use(right);
            let opened: SmallVec<[Value; 2]> = [(left, opens_left), (right, opens_right)]
                .into_iter()
                .filter_map(|(part, opens)| opens.then_some(part))
                .collect();
            // A last negation is likely to merge into a user, and so is free where like terms have merged.
            let cost =
                (terms.len() + products).saturating_sub(1) + if frees_both || terms.len() > 1 { negation } else { 0 };
            if cost > 1 + usize::from(frees_both) || !terms.iter().all(|term| term.factor.is_finite()) {
                return None;
            }
            Some((terms, opened))
        })?;
    let mut emit = Emitter::sharing(combiner, sum, &opened);
    let mut total: Option<(Value, bool)> = None;
    for term in terms {
        let value = match term.value {
            None => emit.constant(term.factor),
            Some(value) if term.is_times(1.0) => value,
            Some(value) if term.is_times(2.0) => emit.apply(value, FAdd, value),
            Some(value) => emit.apply(value, FMul, emit.constant(term.factor)),
        };
        total = Some(match total {
            None => (value, term.is_subtracted()),
            Some((so_far, is_negated)) if is_negated == term.is_subtracted() => {
                (emit.apply(so_far, FAdd, value), is_negated)
            }
            Some((so_far, true)) => (emit.apply(value, FSub, so_far), false),
            Some((so_far, false)) => (emit.apply(so_far, FSub, value), false),
        });
    }
    let (value, is_negated) = total.unwrap_or((emit.number(0.0), false));
    Some(Rewrite::Replace(if is_negated { emit.negate(value) } else { value }))
}

/// The other factor of a private product.
fn cofactor(combiner: &Combiner<'_, '_>, product: Value, factor: Value) -> Option<Value> {
    private(combiner, product, FMul).and(combiner.function().other_operand(product, FMul, factor))
}

/// Takes a common factor or divisor out of a sum.
pub fn factor(combiner: &mut Combiner<'_, '_>, sum: Inst) -> Option<Rewrite> {
    let (left, opcode, right) = operands(combiner, sum)?;
    let sides = [(left, right), (right, left)];
    let function = combiner.function();
    let multiple =
        |product, x| licensed(combiner, product, FMul).filter(|&[base, factor]| base == x && factor.is_const());
    if let Some((product, [x, factor])) =
        sides.into_iter().find_map(|(product, x)| Some((product, multiple(product, x)?)))
    {
        let mut emit = Emitter::sharing(combiner, sum, &[product]);
        let one = emit.number(1.0);
        return emit.nested(if product == left { (factor, opcode, one) } else { (one, opcode, factor) }, FMul, x);
    }
    if let Some((a, b)) = sides.into_iter().find_map(|(p, q)| squared_sum(combiner, p, q))
        && opcode == FAdd
    {
        let mut emit = Emitter::sharing(combiner, sum, &[left, right]);
        let base = emit.apply(a, FAdd, b);
        return Some(Rewrite::Replace(emit.apply(base, FMul, base)));
    }
    if let Some((from, to, t)) = sides.into_iter().find_map(|(p, q)| interpolation(combiner, p, q))
        && opcode == FAdd
    {
        let mut emit = Emitter::sharing(combiner, sum, &[left, right]);
        let span = emit.apply(to, FSub, from);
        let step = emit.apply(t, FMul, span);
        return Some(Rewrite::Replace(emit.apply(from, FAdd, step)));
    }
    let outer = function.opcode(left).filter(|opcode| matches!(opcode, FMul | FDiv))?;
    let [a, b] = private(combiner, left, outer)?;
    let [c, d] = private(combiner, right, outer)?;
    let pairings = [(a, c, b, d), (a, d, b, c), (b, c, a, d), (b, d, a, c)];
    let &(x, y, shared, _) = pairings[..if outer == FMul { 4 } else { 1 }].iter().find(|(.., p, q)| p == q)?;
    // A subnormal constant may be slow, or flushed.
    let joined = combiner.simplifier().binary(opcode, x, y).filter(|joined| joined.is_const());
    if joined.is_some_and(|joined| !combiner.facts().known_float(joined).never(!FloatClass::NORMAL)) {
        return None;
    }
    Emitter::sharing(combiner, sum, &[left, right]).nested((x, opcode, y), outer, shared)
}

/// `from * (1 - t)` and `to * t`.
fn interpolation(combiner: &Combiner<'_, '_>, first: Value, second: Value) -> Option<(Value, Value, Value)> {
    let [a, b] = private(combiner, first, FMul)?;
    [(a, b), (b, a)].into_iter().find_map(|(from, rest)| {
        let [_, t] = private(combiner, rest, FSub).filter(|&[one, _]| is_number(combiner.function(), one, 1.0))?;
        Some((from, cofactor(combiner, second, t)?, t))
    })
}

/// `a * a` and `(2 * a + b) * b`, or `a * a + b * b` and `2 * a * b`.
fn squared_sum(combiner: &Combiner<'_, '_>, first: Value, second: Value) -> Option<(Value, Value)> {
    let function = combiner.function();
    let root = |square| private(combiner, square, FMul).filter(|[x, y]| x == y).map(|[x, _]| x);
    let half =
        |double| licensed(combiner, double, FMul).filter(|&[_, two]| is_number(function, two, 2.0)).map(|[x, _]| x);
    let [p, q] = private(combiner, second, FMul)?;
    if let Some(a) = root(first) {
        return [(p, q), (q, p)].into_iter().find_map(|(sum, b)| {
            private(combiner, sum, FAdd)?;
            if half(function.other_operand(sum, FAdd, b)?)? == a { Some((a, b)) } else { None }
        });
    }
    let [a, b] = private(combiner, first, FAdd)?.map(root);
    let factors = half(second).and_then(|product| licensed(combiner, product, FMul));
    let [x, y] = factors.or_else(|| Some([half(p)?, q])).or_else(|| Some([half(q)?, p]))?;
    ([a?, b?] == [x, y] || [a?, b?] == [y, x]).then_some((x, y))
}

/// Sums go before differences, and into the start of a reduction.
pub fn regroup(combiner: &mut Combiner<'_, '_>, sum: Inst) -> Option<Rewrite> {
    let (left, opcode, right) = operands(combiner, sum)?;
    if opcode == FAdd {
        return [(left, right), (right, left)].into_iter().find_map(|(first, second)| {
            with_constant(combiner, sum, first, second)
                .or_else(|| into_reduction(combiner, sum, first, second))
                .or_else(|| opposite_addends(combiner, sum, first, second))
        });
    }
    if let Some([x, y]) = private(combiner, left, FSub) {
        let mut emit = Emitter::sharing(combiner, sum, &[left]);
        let subtracted = emit.apply(y, FAdd, right);
        return Some(Rewrite::Replace(emit.apply(x, FSub, subtracted)));
    }
    let [a, b] = private(combiner, left, FAdd)?;
    let (inner, [x, y], z) =
        [(a, b), (b, a)].into_iter().find_map(|(inner, z)| Some((inner, private(combiner, inner, FSub)?, z)))?;
    let mut emit = Emitter::sharing(combiner, sum, &[left, inner]);
    let added = emit.apply(x, FAdd, z);
    let subtracted = emit.apply(y, FAdd, right);
    Some(Rewrite::Replace(emit.apply(added, FSub, subtracted)))
}

/// `(x + a) + b` and `(x + a) + (y + b)`, for constants that may differ between lanes.
fn with_constant(combiner: &mut Combiner<'_, '_>, sum: Inst, first: Value, second: Value) -> Option<Rewrite> {
    let [x, a] = licensed(combiner, first, FAdd).filter(|[_, a]| a.is_const())?;
    if second.is_const() {
        return Emitter::sharing(combiner, sum, &[first]).nested((a, FAdd, second), FAdd, x);
    }
    let [y, b] = private(combiner, second, FAdd).filter(|[_, b]| b.is_const() && combiner.has_one_use(first))?;
    let mut emit = Emitter::sharing(combiner, sum, &[first, second]);
    let constant = emit.apply(a, FAdd, b);
    emit.nested((x, FAdd, y), FAdd, constant)
}

fn into_reduction(combiner: &mut Combiner<'_, '_>, sum: Inst, reduction: Value, addend: Value) -> Option<Rewrite> {
    let [start, vector] = licensed_call(combiner, reduction, Intrinsic::VectorReduceFadd)?;
    if !combiner.has_one_use(reduction) {
        return None;
    }
    let is_zero = is_number(combiner.function(), start, 0.0);
    let ty = combiner[sum].ty;
    let flags = combiner[sum].flags;
    let start = if is_zero {
        addend
    } else {
        (start.is_const() && addend.is_const()).then(|| combiner.build_binary(FAdd, flags, start, addend))?
    };
    let call = combiner.call_intrinsic(Intrinsic::VectorReduceFadd, ty, &[start, vector]);
    let shared = flags & (combiner.function().flags(reduction) | Flags::NNAN | Flags::NSZ);
    combiner.set_flags(call, shared);
    Some(Rewrite::Replace(call.into()))
}

/// `(-x - y) + (x + z)` is `z - y`.
fn opposite_addends(combiner: &mut Combiner<'_, '_>, sum: Inst, first: Value, second: Value) -> Option<Rewrite> {
    let [negation, y] = licensed(combiner, first, FSub)?;
    let [x] = combiner.function().operands_of(negation, FNeg)?;
    let z = licensed(combiner, second, FAdd).and(combiner.function().other_operand(second, FAdd, x))?;
    Some(Rewrite::Replace(Emitter::sharing(combiner, sum, &[first, second]).apply(z, FSub, y)))
}
