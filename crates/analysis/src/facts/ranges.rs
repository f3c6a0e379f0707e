//! The range of an integer, and whether arithmetic overflows.

use sloyd_ir::{Attr, AttrKind, ConstKind, Float, Inst, Int, Intrinsic, MdKind, OpClass, Opcode, Value};

use super::Facts;
use crate::{Inspect, KnownBits, Range};

/// The function of an intrinsic that is monotonic in each of its two operands.
pub(super) fn monotonic(intrinsic: Intrinsic) -> Option<fn(&Int, &Int) -> Int> {
    Some(match intrinsic {
        Intrinsic::Umin => Int::umin,
        Intrinsic::Umax => Int::umax,
        Intrinsic::Smin => Int::smin,
        Intrinsic::Smax => Int::smax,
        Intrinsic::UaddSat => Int::uadd_sat,
        Intrinsic::SaddSat => Int::sadd_sat,
        Intrinsic::UsubSat => Int::usub_sat,
        Intrinsic::SsubSat => Int::ssub_sat,
        _ => return None,
    })
}

impl Facts<'_> {
    /// The range that an integer's own instruction and its attributes give it. This is cheap, and
    /// finds what known bits cannot say; [`Self::bounds`] combines the two.
    pub fn range(self, value: Value) -> Range {
        let (cx, full) = (self.function.cx, || Range::full(self.width(value)));
        if let Some(constant) = value.as_const() {
            let ConstKind::Aggregate(lanes) = cx.const_kind(constant) else {
                return self.int(value).map_or_else(full, Range::single);
            };
            let defined = lanes.iter().filter(|&&lane| !cx.is_poison(lane));
            return defined.map(|&lane| self.range(lane.into())).reduce(|a, b| a.union(&b)).unwrap_or_else(full);
        }
        let defined = value.as_inst().zip(self.deeper()).and_then(|(inst, facts)| facts.instruction_range(inst));
        let mut range = defined.unwrap_or_else(full);
        if let Some(declared) = self.declared_range(value) {
            range = range.refined(&declared);
        }
        range
    }

    /// The least and the greatest value, given the value's known bits.
    pub fn bounds(self, value: Value, known: &KnownBits, signed: bool) -> Range {
        let from_bits = Range::from_known_bits(known, signed);
        let range = self.range(value);
        if range.is_full() {
            return from_bits;
        }
        let (low, high) = range.bounds(signed);
        from_bits.refined(&Range::new(low, high))
    }

    /// The range to which dominating branches and assumptions confine an integer, if they say anything.
    pub fn settled_range(self, value: Value) -> Option<Range> {
        let mut found: Option<Range> = None;
        self.for_each_condition(value, |test, outcome| {
            let range =
                self.as_icmp(test).filter(|&(_, subject, _)| subject == value).and_then(|(predicate, _, bound)| {
                    Range::satisfying(if outcome { predicate } else { predicate.inverse() }, &self.int(bound)?)
                });
            if let Some(range) = range {
                found = Some(found.take().map_or(range.clone(), |found| found.refined(&range)));
            }
        });
        found
    }

    /// From a `range` attribute or `!range` metadata.
    pub fn declared_range(self, value: Value) -> Option<Range> {
        let cx = self.function.cx;
        if let Some(&Attr::Range(start, end)) = self.attr(value, AttrKind::Range) {
            return Some(Range::half_open(cx.as_int(start)?, &cx.as_int(end)?));
        }
        let pairs = cx.md_fields(self.function.attachment(value.as_inst()?, MdKind::RANGE)?).as_chunks().0;
        let mut pieces = pairs.iter().map(|&[start, end]| Some(Range::half_open(cx.md_int(start)?, &cx.md_int(end)?)));
        let first = pieces.next()??;
        pieces.try_fold(first, |all, piece| Some(all.union(&piece?)))
    }

    pub(super) fn vscale_range(self, width: u32) -> Option<Range> {
        let packed = self.function.cx.int_attr(self.function.header().attrs.function, AttrKind::VScaleRange);
        let (least, most) = packed.map_or((1, 0), Attr::unpair);
        let fits = |number: u32| width >= 32 || number >> width == 0;
        let most = if most == 0 || !fits(most) { Int::all_ones(width) } else { Int::new(width, most.into()) };
        fits(least).then(|| Range::new(Int::new(width, least.into()), most))
    }

    /// The range of a `ctpop`, `ctlz` or `cttz`, from the known bits of its operand.
    pub fn count_range(self, call: Value) -> Option<Range> {
        let (intrinsic, arguments) = self.as_intrinsic(call)?;
        let (known, width) = (self.known_bits(arguments[0]), self.width(call));
        let limit = || width - u32::from(self.is_all_ones(arguments[1]));
        let (least, most) = match intrinsic {
            Intrinsic::Ctpop => (known.ones.count_ones(), known.umax().count_ones()),
            Intrinsic::Ctlz => (known.leading_zeros(), known.ones.leading_zeros().min(limit())),
            Intrinsic::Cttz => (known.trailing_zeros(), known.ones.trailing_zeros().min(limit())),
            _ => return None,
        };
        Some(Range::new(Int::new(width, least.min(most).into()), Int::new(width, most.into())))
    }

    /// Whether a call has attributes that can make it poison. The range that any count of bits lies in cannot.
    pub fn promises_more_than_it_computes(self, call: Inst) -> bool {
        let Some(info) = self.function.call(call).map(|call| call.info) else { return false };
        let is_count =
            matches!(self.function.intrinsic(call), Some(Intrinsic::Ctpop | Intrinsic::Ctlz | Intrinsic::Cttz));
        let admits_all = |range: Range| {
            is_count
                && range.includes(&Range::new(Int::zero(range.width()), Int::new(range.width(), range.width().into())))
        };
        info.attrs.params().iter().any(|&attrs| self.function.cx.has_attr(attrs, AttrKind::Range))
            || self.int_width(call.into()).is_some() && !self.declared_range(call.into()).is_none_or(admits_all)
    }

    /// The range of an arm of a select, which may be the value that the condition tests, or its negation.
    fn arm_range(self, condition: Value, outcome: bool, arm: Value) -> Range {
        let tested = self.as_icmp(condition).and_then(|(predicate, subject, bound)| {
            let is_negated = self.as_neg(arm) == Some(subject);
            let bound = self.int(bound).filter(|_| (is_negated || arm == subject) && self.is_stable(subject))?;
            let range = Range::satisfying(if outcome { predicate } else { predicate.inverse() }, &bound)?;
            let negated = || Range::single(Int::zero(bound.width())).binary(Opcode::Sub, self.flags(arm), &range);
            Some(if is_negated { negated() } else { range })
        });
        tested.map_or_else(|| self.range(arm), |tested| tested.refined(&self.range(arm)))
    }

    fn instruction_range(self, inst: Inst) -> Option<Range> {
        use Intrinsic::*;
        let (data, operands) = (&self.function[inst], self.function.body.operands(inst));
        let width = self.int_width(inst.into())?;
        let plain = |index: usize| self.int(operands[index]).map_or_else(|| Range::full(width), Range::single);
        match data.opcode {
            opcode if opcode.class() == OpClass::IntBinary && operands.iter().any(|operand| operand.is_const()) => {
                Some(plain(0).binary(opcode, data.flags, &plain(1)))
            }
            Opcode::SExt => Some(Range::full(self.width(operands[0])).resize(width, true)),
            opcode @ (Opcode::FpToSi | Opcode::FpToUi) => {
                let format = self.function.cx.scalar_type(self.function.type_of(operands[0])).float_format()?;
                let greatest = Float::largest(format).to_int(width, opcode == Opcode::FpToSi)?;
                Some(Range::new(if opcode == Opcode::FpToSi { greatest.neg() } else { Int::zero(width) }, greatest))
            }
            Opcode::Select => Some(self.arm_range(operands[0], true, operands[1]).union(&self.arm_range(
                operands[0],
                false,
                operands[2],
            ))),
            Opcode::Call => match self.function.intrinsic(inst)? {
                Abs => Some(Range::full(width).abs(self.is_all_ones(operands[1]))),
                Ctpop | Ctlz | Cttz => self.count_range(inst.into()),
                Scmp | Ucmp => Some(Range::new(Int::all_ones(width), Int::one(width))),
                Vscale => self.vscale_range(width),
                intrinsic => {
                    let (operation, signed) =
                        (monotonic(intrinsic)?, matches!(intrinsic, Smin | Smax | SaddSat | SsubSat));
                    Some(self.range(operands[0]).corners(&self.range(operands[1]), signed, operation))
                }
            },
            _ => None,
        }
    }

    /// Whether `add`, `sub` or `mul` overflows always, or never. Each operand comes with its known bits.
    pub fn overflows(
        self,
        opcode: Opcode,
        signed: bool,
        left: (Value, &KnownBits),
        right: (Value, &KnownBits),
    ) -> Option<bool> {
        let bounds = |(value, known): (Value, &KnownBits)| self.bounds(value, known, signed);
        let by_bounds = bounds(left).overflows(opcode, signed, &bounds(right));
        if by_bounds.is_some() {
            return by_bounds;
        }
        let sign_bits = |(value, known): (Value, &KnownBits)| self.structural_sign_bits(value).max(known.sign_bits());
        match (opcode, signed) {
            (Opcode::Sub, false) => self.compare_by_structure(sloyd_ir::Predicate::Ult, left.0, right.0),
            (Opcode::Mul, true) => {
                let needed = left.1.width() + 2 - u32::from(left.1.is_non_negative() || right.1.is_non_negative());
                (sign_bits(left) + sign_bits(right) >= needed).then_some(false)
            }
            (_, true) => (sign_bits(right) > 1 && sign_bits(left) > 1).then_some(false),
            _ => None,
        }
    }

    /// [`Self::overflows`], where the known bits are not at hand.
    pub fn overflow(self, opcode: Opcode, signed: bool, left: Value, right: Value) -> Option<bool> {
        self.overflows(opcode, signed, (left, &self.known_bits(left)), (right, &self.known_bits(right)))
    }
}
