//! The range of an integer from a few instructions back, with no cache, and whether arithmetic overflows.
//!
//! See [`crate::value_ranges`] for the transfer functions, and for the analyses that look further.

use sloyd_ir::{Attr, AttrKind, Inst, Int, Intrinsic, MdKind, Opcode, Value};

use super::Facts;
use crate::value_ranges::{constant_range, implied_range, transfer};
use crate::{Inspect, KnownBits, Range};

impl Facts<'_> {
    /// The range that an integer's own instruction and its attributes give it. This is cheap, and
    /// finds what known bits cannot say; [`Self::bounds`] combines the two.
    pub fn range(self, value: Value) -> Range {
        self.local_range(value).unwrap_or_else(|| Range::full(self.width(value)))
    }

    pub(crate) fn local_range(self, value: Value) -> Option<Range> {
        if let Some(constant) = value.as_const() {
            return constant_range(self.function.cx, constant);
        }
        let mut computed = None;
        if let Some(inst) = value.as_inst()
            && let Some(facts) = self.deeper()
        {
            computed = match self.function[inst].opcode {
                Opcode::Select | Opcode::Call => transfer(facts, inst, &|operand| facts.local_range(operand)),
                // Known bits say as much.
                Opcode::ZExt | Opcode::Trunc | Opcode::ICmp | Opcode::ExtractValue => None,
                _ => transfer(facts, inst, &|operand| self.int(operand).map(Range::single)),
            };
        }
        Range::both(computed, self.declared_range(value))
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
        self.conditional_range(value, &|_| None)
    }

    /// Like [`Self::settled_range`], given the ranges of what the value is compared with.
    pub(crate) fn conditional_range(self, value: Value, bound_range: &dyn Fn(Value) -> Option<Range>) -> Option<Range> {
        let mut found = None;
        self.for_each_condition(value, |test, outcome| {
            found = Range::both(found.take(), implied_range(self.function, value, test, outcome, bound_range));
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

    pub(crate) fn vscale_range(self, width: u32) -> Option<Range> {
        let packed = self.function.cx.int_attr(self.function.header().attrs.function, AttrKind::VScaleRange);
        let (least, most) = packed.map_or((1, 0), Attr::unpair);
        let fits = |number: u32| width >= 32 || number >> width == 0;
        let most = if most == 0 || !fits(most) { Int::all_ones(width) } else { Int::new(width, most.into()) };
        fits(least).then(|| Range::new(Int::new(width, least.into()), most))
    }

    /// The range of a `ctpop`, `ctlz` or `cttz`, from the known bits of its operand.
    pub fn count_range(self, call: Value) -> Option<Range> {
        let (intrinsic, arguments) = self.as_intrinsic(call)?;
        let known = self.known_bits(arguments[0]);
        let width = self.width(call);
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
