//! Simplifies a value on the assumption that two others are equal, as they are in one arm of `x == y ? a : b`.

use sloyd_analysis::Inspect;
use sloyd_ir::{Const, Flags, FloatClass, Inst, Opcode, Predicate, Value};
use sloyd_rules::Op;
use smallvec::SmallVec;

use super::Simplifier;
use crate::expr::Expr;

/// How many instructions deep a substitution reaches.
const REACH: u32 = 3;

/// Instructions that must lose their flags for an exact substitution to hold.
pub type Flagged = SmallVec<[Inst; 4]>;

impl Simplifier<'_, '_> {
    /// The pairs `(old, new)` such that `new` may stand for `old` where `condition` has this outcome.
    pub fn equalities(self, condition: Value, outcome: bool) -> SmallVec<[(Value, Value); 3]> {
        let facts = self.facts;
        let cx = self.facts.function.cx;
        let mut pairs = SmallVec::new();
        if let Some((predicate, a, b)) = facts.as_icmp(condition)
            && predicate == if outcome { Predicate::Eq } else { Predicate::Ne }
        {
            // Equal pointers may differ in what they may access, and a poison lane equals nothing.
            let may_stand = |new: Value| {
                (facts.int_width(new).is_some() || facts.is_zero(new))
                    && (!new.is_const() || facts.is_well_defined(new))
            };
            pairs.extend([(a, b), (b, a)].into_iter().filter(|&(old, new)| !old.is_const() && may_stand(new)));
        }
        // Of equal floats only the zeros differ, and subnormals where those count as zero.
        if let Some((predicate, old, new)) = facts.as_compare(condition)
            && facts
                .float(new)
                .is_some_and(|number| number.class().intersects(FloatClass::NORMAL | FloatClass::INFINITY))
            && let predicate = if outcome { predicate } else { predicate.inverse() }
            && (predicate == Predicate::FOeq
                || predicate == Predicate::FUeq && facts.flags(condition).contains(Flags::NNAN))
            && !old.is_const()
            && facts.is_well_defined(new)
        {
            pairs.push((old, new));
        }
        if !condition.is_const() {
            pairs.push((condition, cx.splat(facts.function.type_of(condition), Const::bool(outcome)).into()));
        }
        pairs
    }

    /// An existing value that refines `value` where `old` is `new`.
    pub fn substituted(self, value: Value, pair: (Value, Value)) -> Option<Value> {
        self.rewrite(value, pair, REACH, &mut |expr, inst| {
            // With `nsz` it may give either zero, but all its uses must see the same one.
            let is_shared_choice = expr.flags.contains(Flags::NSZ)
                && sloyd_analysis::is_float_arithmetic(self.facts, inst.into())
                && !self.facts.function.has_one_use(inst);
            let found = self.expr(expr)?;
            if !is_shared_choice { Some(found) } else { None }
        })
    }

    /// An existing value that `value` equals where `old` is `new`, and is no more poisonous than, once the
    /// instructions that are added to `flagged` have lost their flags.
    pub fn substituted_exactly(self, value: Value, pair: (Value, Value), flagged: &mut Flagged) -> Option<Value> {
        self.rewrite(value, pair, REACH, &mut |expr, inst| {
            let (result, flags_hold) = self.exactly(expr, inst, pair)?;
            if !flags_hold && self.facts.has_poison_annotations(inst) {
                flagged.push(inst);
            }
            Some(result)
        })
    }

    fn rewrite(
        self,
        value: Value,
        (old, new): (Value, Value),
        reach: u32,
        simplify: &mut dyn FnMut(Expr, Inst) -> Option<Value>,
    ) -> Option<Value> {
        if value == old {
            return Some(new);
        }
        let function = self.facts.function;
        let expr = Expr::of(function, value)?;
        if reach == 0 {
            return None;
        }
        let mixes_lanes = expr.op == Op::Inst(Opcode::BitCast) && function.type_of(old).is_vector();
        if expr.op == Op::Inst(Opcode::Freeze) || mixes_lanes {
            return None;
        }
        let replaced = expr.map(|operand| self.rewrite(operand, (old, new), reach - 1, simplify).unwrap_or(operand));
        (replaced != expr).then(|| simplify(replaced, value.as_inst()?))?.filter(|&result| result != value)
    }

    /// A simplification that refines nothing, and whether it holds whatever flags the instruction has.
    fn exactly(self, expr: Expr, inst: Inst, (old, new): (Value, Value)) -> Option<(Value, bool)> {
        use Opcode::*;
        let facts = self.facts;
        let cx = self.facts.function.cx;
        if expr.operands().iter().all(|&operand| operand.is_const() && facts.is_well_defined(operand)) {
            let open = if expr.flags.contains(Flags::NSZ) { FloatClass::all() } else { FloatClass::NAN };
            let is_determined =
                |float| expr.op.opcode() != Call && facts.keeps_subnormals() && facts.known_float(float).never(open);
            let folded = expr.fold(cx).map(Value::from).filter(|&folded| {
                facts.is_well_defined(folded) && (facts.int_width(folded).is_some() || is_determined(folded))
            })?;
            return Some((folded, false));
        }
        let (Op::Inst(opcode), &[left, right]) = (expr.op, expr.operands()) else { return None };
        let constant = right.as_const().and_then(|constant| cx.as_splat_int(constant));
        let is = |test: fn(&sloyd_ir::Int) -> bool| constant.as_ref().is_some_and(test);
        let absorbs = || facts.poison_implies(inst.into(), old) || facts.poison_implies(left, old);
        match opcode {
            Add | Sub | Or | Xor | Shl | LShr | AShr if is(|int| int.is_zero()) => Some((left, true)),
            Mul | UDiv | SDiv if is(|int| int.is_one() && int.width() > 1) => Some((left, true)),
            And if is(|int| int.is_all_ones()) => Some((left, true)),
            And | Or if left == right => Some((left, !expr.flags.contains(Flags::DISJOINT))),
            Sub | Xor if left == right && left == new => Some((cx.zero(expr.ty).into(), true)),
            And | Mul if is(|int| int.is_zero()) && absorbs() => Some((right, true)),
            Or if is(|int| int.is_all_ones()) && absorbs() => Some((right, false)),
            _ => None,
        }
    }

    /// `x == y ? a : b` is `b` if the two arms agree where `x` is `y`.
    pub(super) fn select_by_substitution(self, expr: &Expr) -> Option<Value> {
        let (value, flagged) = self.redundant_select(expr)?;
        flagged.is_empty().then_some(value)
    }

    /// The arm that a select can be replaced with once some instructions have lost their flags.
    pub fn redundant_select(self, expr: &Expr) -> Option<(Value, Flagged)> {
        let &[condition, if_true, if_false] = expr.operands() else { return None };
        if self.nesting > 1 {
            return None;
        }
        [(true, if_true, if_false), (false, if_false, if_true)].into_iter().find_map(|(outcome, special, general)| {
            self.equalities(condition, outcome).into_iter().find_map(|pair| {
                let mut flagged = Flagged::new();
                let there = self.substituted_exactly(general, pair, &mut flagged).unwrap_or(general);
                if there == special || self.substituted(special, pair) == Some(there) {
                    Some((general, flagged))
                } else {
                    None
                }
            })
        })
    }

    /// Whether a substitution in `value` can have settled no undef but that of `known`, which code that keeps `value`
    /// would leave unsettled. It may settle an undef constant, or a value that it meets twice; `seen` are those met.
    fn settles_only(self, value: Value, known: &[Value], seen: &mut SmallVec<[Value; 8]>) -> bool {
        if known.contains(&value) || self.facts.is_not_undef(value) {
            return true;
        }
        if value.is_const() || seen.contains(&value) || seen.len() == seen.inline_size() {
            return false;
        }
        seen.push(value);
        match Expr::of(self.facts.function, value) {
            Some(expr) => expr.operands().iter().all(|&operand| self.settles_only(operand, known, seen)),
            None => value.as_inst().is_none_or(|inst| !self.facts.is_computation(inst)),
        }
    }

    /// `(x == y) & a` and its relatives, where `a` is decided once `x` is `y`.
    pub(super) fn logic_by_substitution(self, opcode: Opcode, expr: &Expr) -> Option<Value> {
        let (facts, &[left, right]) = (self.facts, expr.operands()) else { return None };
        if !matches!(opcode, Opcode::And | Opcode::Or) || facts.int_width(left) != Some(1) || self.nesting > 1 {
            return None;
        }
        let neutral = opcode == Opcode::And;
        [(left, right), (right, left)].into_iter().find_map(|(test, other)| {
            let equal_if = facts.as_icmp(test).filter(|(predicate, ..)| predicate.is_equality())?.0 == Predicate::Eq;
            let pairs = self.equalities(test, equal_if);
            let there = pairs.into_iter().find_map(|pair| facts.int(self.substituted(other, pair)?))?;
            match (equal_if == neutral, there.is_one() == neutral) {
                (true, true) => Some(test),
                (true, false) => Some(facts.function.cx.splat(expr.ty, Const::bool(!neutral)).into()),
                (false, false) => {
                    if self.settles_only(
                        other,
                        facts.function.operands(test.as_inst().expect("a comparison")),
                        &mut SmallVec::new(),
                    ) {
                        Some(other)
                    } else {
                        None
                    }
                }
                (false, true) => None,
            }
        })
    }
}
