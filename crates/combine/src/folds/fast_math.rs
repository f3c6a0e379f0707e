//! Regrouping of float arithmetic that the `reassoc` flag licenses.
//!
//! These hold for real numbers and may change how a result is rounded, so no solver for floats could prove them as
//! rules. Each instruction that is taken apart must itself carry the licence.

use sloyd_analysis::Inspect;
use sloyd_ir::Opcode::{FAdd, FDiv, FMul, FNeg, FSub};
use sloyd_ir::{Flags, Float, FloatClass, Function, Inst, Opcode, Value};
use sloyd_rules::Op;

use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

/// Sums need both: regrouping them can change the sign of a zero.
const FOR_SUMS: Flags = Flags::REASSOC.union(Flags::NSZ);

fn licensed(function: Function<'_>, value: Value, opcode: Opcode) -> Option<[Value; 2]> {
    function.operands_of(value, opcode).filter(|_| function.flags(value).contains(Flags::REASSOC))
}

fn private(function: Function<'_>, value: Value, opcode: Opcode) -> Option<[Value; 2]> {
    licensed(function, value, opcode).filter(|_| function.has_one_use(value))
}

/// Builds with the flags that the visited instruction shares with its operands.
struct Regrouper<'r, 'e, 'a> {
    combiner: &'r mut Combiner<'e, 'a>,
    flags: Flags,
}

impl<'r, 'e, 'a> Regrouper<'r, 'e, 'a> {
    fn new(combiner: &'r mut Combiner<'e, 'a>, inst: Inst) -> Self {
        let flags = combiner
            .operands(inst)
            .iter()
            .map(|&operand| combiner.function().flags(operand))
            .filter(|flags| flags.contains(Flags::REASSOC));
        Self { flags: flags.fold(combiner[inst].flags, |all, own| all & (own | FOR_SUMS)), combiner }
    }

    fn apply(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        self.combiner.build_binary(opcode, self.flags, left, right)
    }

    /// `(a inner b) outer c`
    fn nested(&mut self, (a, inner, b): (Value, Opcode, Value), outer: Opcode, c: Value) -> Option<Rewrite> {
        let first = self.apply(inner, a, b);
        Some(Rewrite::Replace(self.apply(outer, first, c)))
    }

    fn with_constant(&mut self, opcode: Opcode, value: Value, constant: Float, is_first: bool) -> Option<Rewrite> {
        let cx = self.combiner.cx;
        let constant = cx.splat(self.combiner.type_of(value), cx.float(constant)).into();
        Some(Rewrite::Replace(if is_first {
            self.apply(opcode, constant, value)
        } else {
            self.apply(opcode, value, constant)
        }))
    }

    fn negation(&mut self, value: Value) -> Option<Rewrite> {
        let negation = Expr::new(Op::Inst(FNeg), self.combiner.type_of(value), &[value]);
        Some(Rewrite::Replace(self.combiner.build(negation.with_flags(self.flags))))
    }
}

/// A product of constants that has overflowed or underflowed would lose what the separate steps may keep.
fn normal(constant: Float) -> Option<Float> {
    constant.class().intersects(FloatClass::NORMAL).then_some(constant)
}

/// `fadd` or `fsub`.
pub fn sum(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (function, opcode) = (combiner.function(), combiner[inst].opcode);
    let [left, right] =
        function.operands_of(inst.into(), opcode).filter(|_| function[inst].flags.contains(FOR_SUMS))?;
    let join = |a: Float, b: Float| if opcode == FAdd { a + b } else { a - b };
    let addend = |sum, known| licensed(function, sum, FAdd).and_then(|_| function.other_operand(sum, FAdd, known));
    let multiple =
        |value| licensed(function, value, FMul).and_then(|[base, factor]| Some((base, function.float(factor)?)));
    let one = || function.cx.scalar_type(function[inst].ty).float_format().map(Float::one);
    let ((x, a), (y, b)) = (multiple(left).unwrap_or((left, one()?)), multiple(right).unwrap_or((right, one()?)));
    if x == y && left != right {
        return Regrouper::new(combiner, inst).with_constant(FMul, x, join(a, b), false);
    }
    if let Some(constant) = function.float(right) {
        let (value, joined, is_first) = match (licensed(function, left, FAdd), licensed(function, left, FSub)) {
            (Some([value, inner]), _) => (value, join(function.float(inner)?, constant), false),
            (_, inner) => (inner?[1], join(function.float(inner?[0])?, constant), true),
        };
        return Regrouper::new(combiner, inst).with_constant(
            if is_first { FSub } else { FAdd },
            value,
            joined,
            is_first,
        );
    }
    let minuend = |difference, known| {
        licensed(function, difference, FSub).filter(|&[_, subtrahend]| subtrahend == known).map(|[first, _]| first)
    };
    if let Some(rest) = if opcode == FSub { addend(left, right) } else { minuend(left, right).or(minuend(right, left)) }
    {
        return Some(Rewrite::Replace(rest));
    }
    let subtrahend = licensed(function, left, FSub).filter(|&[first, _]| first == right).map(|[_, second]| second);
    if let Some(rest) = addend(right, left).or(subtrahend).filter(|_| opcode == FSub) {
        return Regrouper::new(combiner, inst).negation(rest);
    }
    let (x, y, outer, shared) = common_factor(function, left, right)?;
    Regrouper::new(combiner, inst).nested((x, opcode, y), outer, shared)
}

/// `x * z` and `y * z`, or `x / z` and `y / z`.
fn common_factor(function: Function<'_>, left: Value, right: Value) -> Option<(Value, Value, Opcode, Value)> {
    let opcode = function.opcode(left).filter(|opcode| matches!(opcode, FMul | FDiv))?;
    let ([a, b], [c, d]) = (private(function, left, opcode)?, private(function, right, opcode)?);
    let pairings = [(a, c, b, d), (a, d, b, c), (b, c, a, d), (b, d, a, c)];
    let (x, y, shared, _) = *pairings[..if opcode == FMul { 4 } else { 1 }]
        .iter()
        .find(|(x, y, p, q)| p == q && !(x.is_const() && y.is_const()))?;
    Some((x, y, opcode, shared))
}

pub fn product(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let [left, right] = licensed(function, inst.into(), FMul)?;
    if let Some(constant) = function.float(right).and_then(normal) {
        let inner = function.opcode(left).filter(|opcode| matches!(opcode, FMul | FDiv))?;
        let [a, b] = licensed(function, left, inner)?;
        let (opcode, value, joined, is_first) = match (function.float(a), function.float(b)) {
            (_, Some(factor)) if inner == FMul => (FMul, a, normal(factor * constant)?, false),
            (_, Some(divisor)) => (FMul, a, normal(constant / divisor)?, false),
            (dividend, _) => (inner, b, normal(dividend? * constant)?, true),
        };
        return Regrouper::new(combiner, inst).with_constant(opcode, value, joined, is_first);
    }
    // Divisions go last, where they may meet and merge.
    let mut sides = [(left, right), (right, left)].into_iter();
    let ([dividend, divisor], factor) =
        sides.find_map(|(quotient, factor)| Some((private(function, quotient, FDiv)?, factor)))?;
    Regrouper::new(combiner, inst).nested((dividend, FMul, factor), FDiv, divisor)
}

pub fn quotient(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let [left, right] = licensed(function, inst.into(), FDiv).filter(|_| function[inst].flags.contains(Flags::ARCP))?;
    if let Some([x, y]) = private(function, left, FDiv).filter(|[_, y]| !y.is_const() || !right.is_const()) {
        let mut regrouper = Regrouper::new(combiner, inst);
        let divisor = regrouper.apply(FMul, y, right);
        return Some(Rewrite::Replace(regrouper.apply(FDiv, x, divisor)));
    }
    let [x, y] = private(function, right, FDiv).filter(|[_, y]| !y.is_const() || !left.is_const())?;
    Regrouper::new(combiner, inst).nested((y, FMul, left), FDiv, x)
}
