//! Known floating-point classes: which of NaN, infinity, zero and the rest a float may be, and its sign.

use sloyd_ir::{
    Attr, AttrKind, ConstKind, Flags, Float, FloatClass, FloatFormat, Inst, Intrinsic, Opcode, Predicate, Value,
};

use super::{Facts, Subnormals};
use crate::Inspect;

type Class = FloatClass;

const BELOW_ZERO: Class = Class::NEGATIVE.difference(Class::NEGATIVE_ZERO);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownFloat {
    pub classes: FloatClass,
    /// Whether the sign bit is set, even of a NaN.
    pub sign: Option<bool>,
}

impl KnownFloat {
    const UNKNOWN: Self = Self::of(Class::all());

    const fn of(classes: Class) -> Self {
        Self { classes, sign: None }
    }

    pub fn never(self, classes: FloatClass) -> bool {
        !self.classes.intersects(classes)
    }

    fn either(self, other: Self) -> Self {
        Self { classes: self.classes | other.classes, sign: if self.sign == other.sign { self.sign } else { None } }
    }

    fn negated(self) -> Self {
        Self { classes: self.classes.negated(), sign: self.sign.map(|sign| !sign) }
    }

    fn with_sign(self, sign: Option<bool>) -> Self {
        let dropped = sign.map_or(Class::empty(), |negative| if negative { Class::POSITIVE } else { Class::NEGATIVE });
        Self { classes: (self.classes | self.classes.negated()) - dropped, sign }
    }

    /// Rules out `classes` if `condition` holds.
    fn without(self, classes: Class, condition: bool) -> Self {
        Self { classes: if condition { self.classes - classes } else { self.classes }, ..self }
    }

    /// After an operation that keeps the sign of a number and may move it to any of `classes`.
    fn spread(self, classes: Class) -> Self {
        let signs = [Class::NEGATIVE, Class::POSITIVE].into_iter().filter(|&side| !self.never(side));
        let nan = if self.never(Class::NAN) { Class::empty() } else { Class::NAN };
        Self::of(signs.fold(self.classes | nan, |all, side| all | side & classes))
    }
}

/// The least and the greatest number in each class but the NaNs.
fn class_limits(format: FloatFormat) -> impl Iterator<Item = (Class, Float, Float)> {
    let zero = Float::zero(format);
    let normal = Float::smallest_normal(format);
    let infinity = Float::infinity(format);
    let positive = [
        (Class::POSITIVE_ZERO, zero, zero),
        (Class::POSITIVE_SUBNORMAL, zero.next_up(), normal.negate().next_up().negate()),
        (Class::POSITIVE_NORMAL, normal, Float::largest(format)),
        (Class::POSITIVE_INFINITY, infinity, infinity),
    ];
    positive
        .into_iter()
        .flat_map(|(class, low, high)| [(class, low, high), (class.negated(), high.negate(), low.negate())])
}

impl Facts<'_> {
    /// That of a float or of its lanes, unless it is a pair of doubles.
    pub fn format(self, value: Value) -> Option<FloatFormat> {
        let format = self.function.cx.scalar_type(self.function.type_of(value)).float_format();
        format.filter(|&format| format != FloatFormat::PpcDoubleDouble)
    }

    pub fn known_float(self, value: Value) -> KnownFloat {
        if self.format(value).is_none() {
            return KnownFloat::UNKNOWN;
        }
        if let Some(constant) = value.as_const() {
            return match (self.float(value), self.function.cx.const_kind(constant)) {
                (Some(float), _) => KnownFloat { classes: float.class(), sign: Some(float.is_negative()) },
                (_, ConstKind::Aggregate(lanes)) => {
                    let defined = lanes.iter().filter(|&&lane| !self.function.cx.is_poison(lane));
                    defined
                        .map(|&lane| self.known_float(lane.into()))
                        .reduce(KnownFloat::either)
                        .unwrap_or(KnownFloat::UNKNOWN)
                }
                _ => KnownFloat::UNKNOWN,
            };
        }
        let defined = value.as_inst().zip(self.deeper()).and_then(|(inst, facts)| facts.instruction_float(inst));
        let mut known = defined.unwrap_or(KnownFloat::UNKNOWN);
        let flags = self.flags(value);
        if flags.contains(Flags::NSZ) && !known.never(Class::ZERO) {
            known = KnownFloat::of(known.classes | Class::ZERO);
        }
        known = known
            .without(Class::NAN, flags.contains(Flags::NNAN))
            .without(Class::INFINITY, flags.contains(Flags::NINF));
        if let Some(&Attr::Int(_, excluded)) = self.attr(value, AttrKind::NoFPClass) {
            known.classes -= Class::from_bits_truncate(excluded as u16);
        }
        self.for_each_condition(value, |test, outcome| known.classes &= self.classes_where(value, test, outcome));
        let by_classes = [false, true]
            .into_iter()
            .find(|&negative| known.never(Class::NAN | if negative { Class::POSITIVE } else { Class::NEGATIVE }));
        KnownFloat { sign: known.sign.or(by_classes), ..known }
    }

    /// The classes that `value` may be in where `test` has this outcome.
    fn classes_where(self, value: Value, test: Value, outcome: bool) -> Class {
        let found = self.class_test(test).filter(|&(subject, ..)| subject == value);
        found.map_or(Class::all(), |(_, if_true, if_false)| if outcome { if_true } else { if_false })
    }

    /// For a test of a float, or of its magnitude, against a constant: the float, and the classes that it may be in
    /// if the test is true and if it is false. Where those have none in common, the test is one of class alone.
    pub fn class_test(self, test: Value) -> Option<(Value, FloatClass, FloatClass)> {
        let (subject, if_true, if_false) = match self.as_intrinsic(test) {
            Some((Intrinsic::IsFpclass, &[subject, mask])) => {
                let classes = Class::from_bits_truncate(self.int(mask)?.low_u64() as u16);
                (subject, classes, !classes)
            }
            _ => {
                let (predicate, subject, bound) = self.as_compare(test)?;
                let possible = |predicate| self.classes_satisfying(predicate, self.float(bound)?);
                (subject, possible(predicate)?, possible(predicate.inverse())?)
            }
        };
        let Some((Intrinsic::Fabs, &[signed])) = self.as_intrinsic(subject) else {
            return Some((subject, if_true, if_false));
        };
        let either_sign = |classes: Class| KnownFloat::of(classes - Class::NEGATIVE).with_sign(None).classes;
        Some((signed, either_sign(if_true), either_sign(if_false)))
    }

    /// The classes with a member `x` for which `x predicate bound` may hold.
    pub fn classes_satisfying(self, predicate: Predicate, bound: Float) -> Option<Class> {
        let format = Some(bound.format()).filter(|&format| format != FloatFormat::PpcDoubleDouble)?;
        let mode = self.subnormals(format).1;
        let bound = mode.apply(bound)?;
        let holds = |x: Float| x.compare(predicate, bound);
        let is_inside =
            |low: Float, high: Float| low.compare(Predicate::FOle, bound) && high.compare(Predicate::FOge, bound);
        let numbers = class_limits(format).filter(|&(class, low, high)| {
            let as_they_are = holds(low) || holds(high) || is_inside(low, high) && holds(bound);
            match mode {
                _ if !class.intersects(Class::SUBNORMAL) => as_they_are,
                Subnormals::Kept => as_they_are,
                _ => holds(Float::zero(format)) || mode == Subnormals::Dynamic && as_they_are,
            }
        });
        let nan = if holds(Float::nan(format)) { Class::NAN } else { Class::empty() };
        Some(numbers.fold(nan, |all, (class, ..)| all | class))
    }

    /// The outcome of a comparison with a constant, where the classes of `value` decide it.
    pub fn compare_float(self, predicate: Predicate, value: Value, bound: Float, excluded: FloatClass) -> Option<bool> {
        let known = self.known_float(value).without(excluded, true);
        let is_never =
            |predicate| self.classes_satisfying(predicate, bound).is_some_and(|classes| known.never(classes));
        if is_never(predicate) { Some(false) } else { is_never(predicate.inverse()).then_some(true) }
    }

    fn instruction_float(self, inst: Inst) -> Option<KnownFloat> {
        let opcode = self.function[inst].opcode;
        let operands = self.function.body.operands(inst);
        let of = |index: usize| self.known_float(operands[index]);
        let arm = |index: usize| {
            let tested = self.classes_where(operands[index], operands[0], index == 1);
            of(index).without(!tested, tested != Class::all() && self.is_stable(operands[index]))
        };
        Some(match (opcode, self.function.intrinsic(inst)) {
            (Opcode::FNeg, _) => of(0).negated(),
            (_, Some(Intrinsic::Fabs)) => of(0).with_sign(Some(false)),
            (_, Some(Intrinsic::Copysign)) => of(0).with_sign(of(1).sign),
            (Opcode::Select, _) => arm(1).either(arm(2)),
            (Opcode::ExtractElement, _) | (_, Some(Intrinsic::ArithmeticFence)) => of(0),
            (Opcode::InsertElement, _) => self.lanes_float(&operands[..2]),
            (Opcode::ShuffleVector, _) => self.lanes_float(operands),
            (Opcode::BitCast, _)
                if self.function.type_of(operands[0]).is_int() && !self.function[inst].ty.is_vector() =>
            {
                let known = self.known_bits(operands[0]);
                KnownFloat::UNKNOWN
                    .with_sign((known.is_negative() || known.is_non_negative()).then(|| known.is_negative()))
            }
            (Opcode::Phi, _) if self.depth < super::MAX_DEPTH => {
                let others = self.function.incoming(inst).filter(|&(value, _)| value != inst);
                others.map(|(value, from)| self.leaving(from).known_float(value)).reduce(KnownFloat::either)?
            }
            (Opcode::UiToFp | Opcode::SiToFp, _)
            | (_, Some(Intrinsic::ExperimentalConstrainedUitofp | Intrinsic::ExperimentalConstrainedSitofp)) => {
                let signed = opcode == Opcode::SiToFp
                    || self.function.intrinsic(inst) == Some(Intrinsic::ExperimentalConstrainedSitofp);
                let magnitude = self.width(operands[0]) - u32::from(signed);
                KnownFloat::of(Class::NORMAL | Class::INFINITY | Class::POSITIVE_ZERO)
                    .without(Class::NEGATIVE, !signed)
                    .without(Class::INFINITY, i64::from(magnitude) <= self.format(inst.into())?.max_exponent().into())
            }
            _ if self.keeps_subnormals() => self.arithmetic_float(inst)?,
            _ => return None,
        })
    }

    /// For a vector whose lanes all come from these values.
    fn lanes_float(self, sources: &[Value]) -> KnownFloat {
        let defined = sources
            .iter()
            .filter(|source| !source.as_const().is_some_and(|constant| self.function.cx.is_poison(constant)));
        defined.map(|&source| self.known_float(source)).reduce(KnownFloat::either).unwrap_or(KnownFloat::UNKNOWN)
    }

    fn arithmetic_float(self, inst: Inst) -> Option<KnownFloat> {
        use Intrinsic::*;
        let opcode = self.function[inst].opcode;
        let operands = self.function.body.operands(inst);
        let of = |index: usize| self.known_float(operands[index]);
        let any = KnownFloat::UNKNOWN;
        let is_square = || operands[0] == operands[1] && self.is_stable(operands[0]);
        Some(match (opcode, self.function.intrinsic(inst)) {
            (Opcode::FAdd, _) => sum(of(0), of(1)),
            (Opcode::FSub, _) => sum(of(0), of(1).negated()),
            (Opcode::FMul, _) if is_square() => {
                any.without(Class::NEGATIVE, true).without(Class::NAN, of(0).never(Class::NAN))
            }
            (Opcode::FDiv, _) if is_square() => KnownFloat::of(Class::NAN | Class::POSITIVE_NORMAL),
            (Opcode::FRem, _) if is_square() => KnownFloat::of(Class::NAN | Class::ZERO),
            (Opcode::FMul | Opcode::FDiv, _) => product(of(0), of(1), opcode == Opcode::FDiv),
            (Opcode::FRem, _) => {
                of(0).spread(!Class::INFINITY).either(KnownFloat::of(Class::NAN)).without(Class::INFINITY, true)
            }
            (Opcode::FpExt, _) => of(0).spread(Class::NORMAL),
            (Opcode::FpTrunc, _) => of(0).spread(Class::all()),
            (_, Some(Canonicalize)) => of(0).spread(Class::empty()),
            (_, Some(Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven)) => {
                of(0).spread(Class::ZERO | Class::NORMAL).without(Class::SUBNORMAL, true)
            }
            (_, Some(Sqrt | ExperimentalConstrainedSqrt)) => {
                let known = of(0);
                any.without(BELOW_ZERO, true)
                    .without(Class::NAN, known.never(Class::NAN | BELOW_ZERO))
                    .without(Class::NEGATIVE_ZERO, known.never(Class::NEGATIVE_ZERO))
                    .without(Class::POSITIVE_INFINITY, known.never(Class::POSITIVE_INFINITY))
            }
            (_, Some(Exp | Exp2 | Exp10)) => {
                any.without(Class::NEGATIVE, true).without(Class::NAN, of(0).never(Class::NAN))
            }
            (_, Some(Sin | Cos)) => {
                any.without(Class::INFINITY, true).without(Class::NAN, of(0).never(Class::NAN | Class::INFINITY))
            }
            (_, Some(Log | Log2 | Log10)) => {
                let known = of(0);
                any.without(Class::NAN, known.never(Class::NAN | BELOW_ZERO))
                    .without(Class::POSITIVE_INFINITY, known.never(Class::POSITIVE_INFINITY))
                    .without(Class::NEGATIVE_INFINITY, known.never(Class::ZERO))
            }
            (_, Some(Fma | Fmuladd)) => any.without(Class::NEGATIVE, is_square() && of(2).never(BELOW_ZERO)),
            (_, Some(FptruncRound)) => of(0).spread(Class::all()),
            (_, Some(Ldexp)) => of(0).spread(Class::all()),
            (_, Some(Powi)) => {
                let is_even = self.known_bits(operands[1]).zeros.bit(0);
                any.without(Class::NEGATIVE, is_even || of(0).never(Class::NEGATIVE))
            }
            (_, Some(VectorReduceFmin | VectorReduceFmax | VectorReduceFminimum | VectorReduceFmaximum)) => {
                of(0).spread(Class::empty())
            }

            (_, Some(intrinsic @ (Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum))) => {
                extreme(intrinsic, of(0), of(1))
            }
            _ => return None,
        })
    }
}

fn sum(a: KnownFloat, b: KnownFloat) -> KnownFloat {
    let both = |classes| a.never(classes) && b.never(classes);
    let cancels = |side: Class| !a.never(side) && !b.never(side.negated());
    KnownFloat::UNKNOWN
        .without(
            Class::NAN,
            both(Class::NAN) && !cancels(Class::POSITIVE_INFINITY) && !cancels(Class::NEGATIVE_INFINITY),
        )
        .without(BELOW_ZERO, both(BELOW_ZERO))
        .without(BELOW_ZERO.negated(), both(BELOW_ZERO.negated()))
        .without(Class::NEGATIVE_ZERO, a.never(Class::NEGATIVE_ZERO) || b.never(Class::NEGATIVE_ZERO))
}

fn product(a: KnownFloat, b: KnownFloat, divides: bool) -> KnownFloat {
    let meets = |first: Class, second: Class| !a.never(first) && !b.never(second);
    let (with_zero, with_infinity) =
        if divides { (Class::ZERO, Class::INFINITY) } else { (Class::INFINITY, Class::ZERO) };
    let is_invalid = meets(Class::ZERO, with_zero) || meets(Class::INFINITY, with_infinity);
    let graded = Class::NORMAL | Class::SUBNORMAL;
    KnownFloat::UNKNOWN
        .without(graded, a.never(graded) || b.never(graded))
        .without(Class::NAN, a.never(Class::NAN) && b.never(Class::NAN) && !is_invalid)
        .without(Class::NEGATIVE, !meets(Class::NEGATIVE, Class::POSITIVE) && !meets(Class::POSITIVE, Class::NEGATIVE))
        .without(Class::POSITIVE, !meets(Class::NEGATIVE, Class::NEGATIVE) && !meets(Class::POSITIVE, Class::POSITIVE))
}

fn extreme(intrinsic: Intrinsic, a: KnownFloat, b: KnownFloat) -> KnownFloat {
    use Intrinsic::*;
    let side = if matches!(intrinsic, Maxnum | Maximum | Maximumnum) { Class::NEGATIVE } else { Class::POSITIVE };
    let winning_nans = match intrinsic {
        Minnum | Maxnum => Class::SIGNALING_NAN,
        Minimum | Maximum => Class::NAN,
        _ => Class::empty(),
    };
    let rescues = |a: KnownFloat, b: KnownFloat| a.never(Class::NAN) && b.never(winning_nans);
    let beats = |classes: Class| a.never(classes | Class::NAN) || b.never(classes | Class::NAN);
    KnownFloat::of(a.either(b).spread(Class::empty()).classes)
        .without(Class::NAN, rescues(a, b) || rescues(b, a))
        .without(side - Class::ZERO, beats(side - Class::ZERO))
        .without(side | Class::ZERO, beats(side | Class::ZERO))
}
