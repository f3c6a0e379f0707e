//! Answers a rule's queries from the analyses.

use std::cell::{Cell, RefCell};

use sloyd_analysis::{Facts, Inspect, KnownBits, Range, uniform_lane};
use sloyd_ir::{Context, Flags, FloatClass, Function, Int, Opcode, Predicate, Value};
use sloyd_rules::{Literal, Measure, NodeId, NodeKind, Op, Primitive, Property};
use smallvec::SmallVec;

use super::Match;
use crate::folds::invert;

type Comparison = (Predicate, Value, Value);

/// Answers that the rules for one instruction ask for again and again. It holds only until the IR changes.
#[derive(Default)]
pub struct Memo {
    bits: RefCell<SmallVec<[(Value, KnownBits); 4]>>,
    comparison: Cell<Option<(Comparison, Option<bool>)>>,
}

impl Memo {
    #[inline]
    pub fn clear(&mut self) {
        self.bits.get_mut().clear();
        self.comparison.set(None);
    }

    /// Those of facts that make no assumption about undef, so that they serve every rule.
    pub fn known_bits(&self, facts: Facts<'_>, value: Value) -> KnownBits {
        if value.is_const() {
            return facts.known_bits(value);
        }
        let mut bits = self.bits.borrow_mut();
        let index = bits.iter().position(|(known, _)| *known == value).unwrap_or_else(|| {
            bits.push((value, facts.without_consistent_undef().known_bits(value)));
            bits.len() - 1
        });
        bits[index].1.clone()
    }
}

/// Whether work at one integer width may as well be done at another: never from a width that the target has to one that
/// it lacks, nor to a wider one that it lacks. Bytes, half words and words are worth narrowing to anywhere.
pub fn should_retype(cx: &Context, from: u32, to: u32) -> bool {
    let is_legal = |width| width == 1 || cx.layout().is_native_width(width);
    let is_common = |width| matches!(width, 8 | 16 | 32);
    to < from && is_common(to) || is_legal(to) || !is_legal(from) && !is_common(from) && to <= from
}

/// Whether a `select` chooses between the operands of its own comparison, or a comparison's only use is such a one.
pub fn is_min_max_pattern(facts: Facts<'_>, value: Value) -> bool {
    let function = facts.function;
    let select = if facts.as_compare(value).is_some() {
        function.single_use(value).map(|slot| function.user(slot).into())
    } else {
        Some(value)
    };
    let parts = select.and_then(|select| facts.operands_of(select, Opcode::Select));
    parts.is_some_and(|[condition, x, y]| {
        facts.as_compare(condition).is_some_and(|(predicate, a, b)| {
            let step = if matches!(predicate, Predicate::Ugt | Predicate::Sgt) { 1 } else { -1 };
            let is_near = |arm: Value| {
                arm == b
                    || facts.int(arm).is_some_and(|arm| facts.int(b).is_some_and(|bound| bound.add_i64(step) == arm))
            };
            let tests_sign =
                predicate.is_signed() && facts.int(b).is_some_and(|bound| bound.is_zero() || bound.abs().is_one());
            let is_abs = tests_sign && (facts.as_neg(x) == Some(y) || facts.as_neg(y) == Some(x));
            !predicate.is_equality()
                && !facts.function.type_of(a).is_ptr()
                && (x == a && (is_abs || is_near(y)) || y == a && (is_abs || is_near(x)))
        })
    })
}

impl Match<'_, '_> {
    /// A node as a value. A constant is the one lane, repeated to suit `peer`. The root may have no instruction.
    fn argument(&self, id: NodeId, peer: NodeId, lane: u32) -> Option<Value> {
        let cx = self.facts.function.cx;
        if id == self.case.root {
            self.inst
        } else if self.case.node(id).kind.is_constant() {
            let lanes = self.shapes.get(self.case.node(peer).shape as usize).copied().flatten();
            Some(cx.splat(self.type_with(id, lanes), self.scalar(id, lane)).into())
        } else {
            Some(self.values[id.index()])
        }
    }

    fn pair(&self, operands: &[NodeId], lane: u32) -> Option<(Value, Value)> {
        let first = operands[0];
        let last = operands[operands.len() - 1];
        Some((self.argument(first, last, lane)?, self.argument(last, first, lane)?))
    }

    fn bits(&self, id: NodeId, lane: u32) -> KnownBits {
        if self.case.node(id).kind.is_constant() {
            return KnownBits::constant(self.evaluate(id, lane));
        }
        let unknown = || KnownBits::unknown(self.sort(self.case.type_of(id)).width());
        self.argument(id, id, lane).map_or_else(unknown, |value| self.memo.known_bits(self.facts, value))
    }

    pub(super) fn known(&self, primitive: Primitive, operands: &[NodeId], lane: u32) -> bool {
        let facts = self.facts;
        let bits = |index: usize| self.bits(operands[index], lane);
        let is_zero = |id: NodeId| self.case.node(id).kind == NodeKind::Literal(Literal::Int(0));
        let is_mask = |id: &NodeId| self.case.node(*id).kind.is_constant();
        match primitive {
            Primitive::Test(Property::Disjoint) if operands.iter().any(is_mask) => {
                bits(0).zeros.or(&bits(1).zeros).is_all_ones()
            }
            Primitive::Test(Property::Subset) if operands.iter().any(is_mask) => {
                bits(0).zeros.or(&bits(1).ones).is_all_ones()
            }
            // Most rules that ask for a sign are not about a comparison, whose own question gets more effort.
            Primitive::Op(Op::Compare(Predicate::Sge))
                if is_zero(operands[1]) && !self.root.op.opcode().is_compare() =>
            {
                bits(0).is_non_negative()
            }
            _ => self.pair(operands, lane).is_some_and(|(a, b)| match primitive {
                Primitive::Op(Op::Compare(predicate)) => self.is_known_true(predicate, a, b),
                Primitive::Test(property)
                    if operands.len() == 1 || facts.function.type_of(a) == facts.function.type_of(b) =>
                {
                    self.has_property(property, a, b)
                }
                Primitive::Test(Property::Never) => self.has_property(Property::Never, a, b),
                _ => false,
            }),
        }
    }

    fn has_property(&self, property: Property, a: Value, b: Value) -> bool {
        let facts = self.facts;
        let bits = |value| self.memo.known_bits(self.facts, value);
        let fits = |opcode, signed| facts.overflows(opcode, signed, (a, &bits(a)), (b, &bits(b))) == Some(false);
        match property {
            Property::Pow2 | Property::Pow2OrZero => facts.is_pow2(a, property == Property::Pow2OrZero),
            Property::LowMask | Property::HighMask => facts.is_mask(a, property == Property::HighMask),
            Property::Cover if facts.width(a) == 1 => facts.implies(a, false, b) == Some(true),
            Property::Cover => bits(b).ones.or(&bits(a).ones).is_all_ones(),
            Property::Disjoint if facts.has_consistent_undef() && facts.width(a) == 1 => {
                facts.implies(a, true, b) == Some(false)
            }
            Property::Disjoint => facts.are_complementary(a, b) || bits(b).zeros.or(&bits(a).zeros).is_all_ones(),
            Property::Subset if facts.width(a) == 1 => {
                facts.implies(a, true, b) == Some(true) || facts.implies(b, false, a) == Some(false)
            }
            Property::Subset => bits(a).zeros.or(&bits(b).ones).is_all_ones(),
            Property::AddNuw | Property::AddNsw => fits(Opcode::Add, property == Property::AddNsw),
            Property::SubNuw | Property::SubNsw => fits(Opcode::Sub, property == Property::SubNsw),
            Property::MulNuw | Property::MulNsw => fits(Opcode::Mul, property == Property::MulNsw),
            Property::Never => facts
                .int(b)
                .is_some_and(|mask| facts.known_float(a).never(FloatClass::from_bits_truncate(mask.low_u64() as u16))),
            Property::SignClear => facts.known_float(a).sign == Some(false),
        }
    }

    fn is_known_true(&self, predicate: Predicate, a: Value, b: Value) -> bool {
        let facts = self.facts;
        let bits = |value| self.memo.known_bits(self.facts, value);
        if facts.function.type_of(a) != facts.function.type_of(b) {
            return false;
        }
        let is_asked = self.root.operands() == [a, b] && matches!(self.root.op, Op::Compare(_));
        match predicate {
            Predicate::Sge | Predicate::Slt if facts.is_zero(b) && !is_asked => {
                return if predicate == Predicate::Sge { bits(a).is_non_negative() } else { bits(a).is_negative() };
            }
            Predicate::Eq if b.is_const() && facts.int_width(a) == Some(1) && !is_asked => {
                return facts.dominated_outcome(a).is_some_and(|outcome| outcome == facts.is_all_ones(b));
            }
            _ => {}
        }
        // A comparison and its inverse are one question.
        let question = (predicate.min(predicate.inverse()), a, b);
        let remembered = self.memo.comparison.get().filter(|&(asked, _)| asked == question && is_asked);
        let decide = || {
            let right = bits(b);
            // Bits tell two values apart only where both are known, and those of a pointer are only its alignment.
            let are_idle = right.is_unknown() || facts.is_zero(b) && facts.function.type_of(a).is_ptr();
            let left = if predicate.is_equality() && are_idle { KnownBits::unknown(right.width()) } else { bits(a) };
            facts.compare_known(question.0, (a, &left), (b, &right))
        };
        let outcome = remembered.map_or_else(decide, |(_, outcome)| outcome);
        self.memo.comparison.set(Some((question, outcome)));
        outcome == Some(predicate == question.0)
    }

    pub(super) fn measure(&self, measure: Measure, operands: &[NodeId], lane: u32) -> Int {
        let facts = self.facts;
        let bits = || self.bits(operands[0], lane);
        let value = || self.argument(operands[0], operands[0], lane);
        let bounds = |signed| Range::from_known_bits(&bits(), signed).bounds(signed);
        match measure {
            Measure::KnownZeros => bits().zeros,
            Measure::KnownOnes => bits().ones,
            Measure::SignBits => {
                let known = bits();
                Int::new(
                    known.width(),
                    value().map_or(1, |value| facts.structural_sign_bits(value)).max(known.sign_bits()).into(),
                )
            }
            Measure::Sum | Measure::Difference => self
                .pair(operands, lane)
                .and_then(|(a, b)| self.constant_sum(a, b, measure == Measure::Difference, lane))
                .unwrap_or_else(|| Int::signed_min(self.sort(self.case.type_of(operands[0])).width())),
            Measure::Stride => {
                let (_, stride) = self.element.expect("only a matched step has a stride");
                Int::new(facts.width(self.expr(operands[0]).operands()[1]), stride)
            }
            Measure::UnsignedFloor | Measure::SignedFloor => bounds(measure == Measure::SignedFloor).0,
            Measure::UnsignedCeiling | Measure::SignedCeiling => bounds(measure == Measure::SignedCeiling).1,
            _ => Int::from_bool(self.test(measure, operands, lane)),
        }
    }

    /// One lane of `a + b`, or if `subtracts` of `a - b`, where a value that they share cancels out.
    fn constant_sum(&self, a: Value, b: Value, subtracts: bool, lane: u32) -> Option<Int> {
        let facts = self.facts;
        // The value that varies, whether it is negated, and the constant that is added to it.
        let split = |value: Value| {
            let sum = if facts.flags(value).contains(Flags::DISJOINT) { Opcode::Or } else { Opcode::Add };
            let added = facts.operands_of(value, sum).map(|[base, offset]| (base, false, offset));
            let parts =
                added.or_else(|| facts.operands_of(value, Opcode::Sub).map(|[offset, base]| (base, true, offset)));
            let is_plain = |offset: Value| facts.is_immediate(offset) && facts.is_not_undef(offset);
            parts
                .and_then(|(base, is_negated, offset)| {
                    if !is_plain(offset) {
                        return None;
                    }
                    Some((base, is_negated, self.lane_bits(offset, lane)?))
                })
                .unwrap_or_else(|| (value, false, Int::zero(facts.width(value))))
        };
        let (base, is_negated, first) = split(a);
        let (other, is_other_negated, second) = split(b);
        if base != other || (is_negated == is_other_negated) != subtracts {
            return None;
        }
        Some(if subtracts { first.sub(&second) } else { first.add(&second) })
    }

    /// Whether nothing uses a value but instructions of the pattern that go away with the root.
    fn is_only_matched(&self, value: Value) -> bool {
        let function = self.facts.function;
        let goes_away = |user: Value| {
            Some(user) == self.inst
                || function.single_use(user).is_some_and(|slot| Some(function.user(slot).into()) == self.inst)
        };
        function.has_one_use(value) || !value.is_const() && function.users(value).all(|user| goes_away(user.into()))
    }

    pub(super) fn test(&self, measure: Measure, operands: &[NodeId], lane: u32) -> bool {
        let facts = self.facts;
        let cx = self.facts.function.cx;
        let width = |index: usize| self.sort(self.case.type_of(operands[index])).width();
        let of = |holds: &dyn Fn(Value) -> bool| self.argument(operands[0], operands[0], lane).is_some_and(holds);
        match measure {
            Measure::IsLegal => cx.layout().is_native_width(width(0)),
            Measure::ShouldRetype => self.shapes[0].is_none() && should_retype(cx, width(0), width(1)),
            Measure::IsScalar => {
                self.shapes.get(self.case.node(operands[0]).shape as usize).unwrap_or(&self.shapes[0]).is_none()
            }
            Measure::IsSplat => {
                self.values[operands[0].index()].as_const().is_some_and(|constant| uniform_lane(cx, constant).is_some())
            }
            Measure::NotPoison => of(&|value| facts.is_not_poison(value)),
            Measure::NotUndef => of(&|value| facts.is_not_undef(value)),
            Measure::PoisonImplies => {
                self.pair(operands, lane).is_some_and(|(cause, effect)| facts.poison_implies(cause, effect))
            }
            Measure::HasLane if !self.case.node(operands[1]).kind.is_constant() => false,
            Measure::HasLane => of(&|vector| {
                let lengths = cx.lanes(facts.function.type_of(vector)).zip(self.evaluate(operands[1], lane).to_u64());
                lengths.is_some_and(|(lanes, index)| index < lanes.count.into())
            }),
            Measure::OneUse => of(&|value| facts.function.has_one_use(value)),
            Measure::AtMostTwoUses => of(&|value| facts.function.uses(value).nth(2).is_none()),
            Measure::IsOnlyHalf => of(&|value| {
                facts
                    .function
                    .operands_of(value, Opcode::ExtractValue)
                    .is_some_and(|[pair]| facts.function.has_one_use(pair))
            }),
            Measure::Fixed | Measure::Turns | Measure::NeverTurns | Measure::First => true,
            Measure::IsConstant => of(&Value::is_const),
            Measure::FreeToInvert => {
                of(&|value| invert::cost(facts.function, value, self.is_only_matched(value)).is_some())
            }
            Measure::AbsorbsNot => of(&|value| {
                invert::cost(facts.function, value, self.is_only_matched(value)).is_some_and(|nots| nots > 0)
            }),
            Measure::InMinMax => of(&|value| is_min_max_pattern(facts, value)),
            Measure::IsUnary => of(&|value| is_unary(facts.function, value)),
            Measure::HasRange => of(&|value| facts.declared_range(value).is_some()),
            Measure::IsLogical => of(&|value| facts.as_logical(value).is_some()),
            _ => unreachable!("{measure:?} gives a number"),
        }
    }
}

pub(super) fn is_unary(function: Function<'_>, value: Value) -> bool {
    function.opcode(value).is_some_and(|opcode| opcode.is_cast() || opcode == Opcode::FNeg)
        || function.as_not(value).or_else(|| function.as_neg(value)).is_some()
}
