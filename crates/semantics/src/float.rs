//! Floating-point operations, with the freedom that the language reference gives to NaNs and, under `nsz`, to zeros.

use sloyd_ir::{Flags, Float, FloatClass, FloatFormat, Int, Opcode, Predicate, Round as Rounding};
use smallvec::SmallVec;

use crate::{Bits, Builtin, Effects, FlagSet, FloatPrimitive, Operation, Scalar, Sort};

/// The sign bit of a float, NaN or not.
pub fn float_sign<B: Bits>(value: &B, format: FloatFormat) -> B {
    if format == FloatFormat::PpcDoubleDouble { value.bit(63) } else { value.is_negative() }
}

/// Flips the sign and nothing else.
pub fn float_negate<B: Bits>(value: &B, format: FloatFormat) -> B {
    value.xor(&constant(Float::zero(format).negate()))
}

/// The outcome of a float predicate.
fn float_compare<B: Bits>(predicate: Predicate, a: &B, b: &B, format: FloatFormat) -> B {
    // An unordered predicate is the negation of an ordered one.
    if predicate as u8 & 8 != 0 {
        return float_compare(predicate.inverse(), a, b, format).not();
    }
    if predicate == Predicate::FOrd {
        return is_nan(a, format).or(&is_nan(b, format)).not();
    }
    let outcomes = [(FloatPrimitive::Equal, [a, b]), (FloatPrimitive::Less, [b, a]), (FloatPrimitive::Less, [a, b])];
    let wanted = outcomes.iter().enumerate().filter(|(bit, _)| predicate as u8 >> bit & 1 == 1);
    B::any(wanted.map(|(_, (test, operands))| B::float(*test, format, operands)))
}

fn constant<B: Bits>(value: Float) -> B {
    B::constant(value.to_int_bits())
}

fn is_nan<B: Bits>(value: &B, format: FloatFormat) -> B {
    value.is_class(format, FloatClass::NAN)
}

fn with_sign<B: Bits>(value: &B, negative: &B, format: FloatFormat) -> B {
    if format == FloatFormat::PpcDoubleDouble {
        return float_sign(value, format).xor(negative).select(&float_negate(value, format), value);
    }
    negative.concat(&value.trunc(format.bits() - 1))
}

/// What `nnan`, `ninf` and `nsz` make of an operand or a result.
pub(crate) fn relax<B: Bits>(
    flags: &impl FlagSet<B>,
    value: &B,
    format: FloatFormat,
    effects: &mut impl Effects<B>,
) -> Scalar<B> {
    let flagged = |flag, classes| flags.has(flag).and_then(|| value.is_class(format, classes));
    let flip = flagged(Flags::NSZ, FloatClass::ZERO).and_then(|| effects.choose(1));
    let bits = if flip.is_false() { value.clone() } else { flip.select(&float_negate(value, format), value) };
    Scalar { bits, poison: flagged(Flags::NNAN, FloatClass::NAN).or(&flagged(Flags::NINF, FloatClass::INFINITY)) }
}

pub(crate) fn from_int<B: Bits>(
    opcode: Opcode,
    flags: &impl FlagSet<B>,
    value: &B,
    format: FloatFormat,
    effects: &mut impl Effects<B>,
) -> Scalar<B> {
    let signed = opcode == Opcode::SiToFp;
    let result = relax(flags, &B::float(FloatPrimitive::FromInt { signed }, format, &[value]), format, effects);
    if signed { result } else { result.poison_if(&flags.has(Flags::NNEG).and(&value.is_negative())) }
}

/// An operation whose first operand is a float of `format`. The caller adds the operands' poison.
pub(crate) fn apply<B: Bits>(
    operation: Operation,
    flags: &impl FlagSet<B>,
    operands: &[Scalar<B>],
    format: FloatFormat,
    to: Sort,
    effects: &mut impl Effects<B>,
) -> Scalar<B> {
    let first = &operands[0].bits;
    let to_int = |signed| FloatPrimitive::ToInt { signed, width: to.width() };
    let fits = |signed| B::float(FloatPrimitive::FitsInt { signed, width: to.width() }, format, &[first]);
    match operation {
        Operation::Opcode(opcode @ (Opcode::FpToSi | Opcode::FpToUi)) => {
            let signed = opcode == Opcode::FpToSi;
            Scalar { bits: B::float(to_int(signed), format, &[first]), poison: fits(signed).not() }
        }
        Operation::Builtin(builtin @ (Builtin::FpToSiSat | Builtin::FpToUiSat)) => {
            let signed = builtin == Builtin::FpToSiSat;
            let highest = if signed { Int::signed_max(to.width()) } else { Int::all_ones(to.width()) };
            let limit = float_sign(first, format).select(&B::constant(highest.not()), &B::constant(highest));
            let converted = B::float(to_int(signed), format, &[first]);
            Scalar::new(fits(signed).or(&is_nan(first, format)).select(&converted, &limit))
        }
        Operation::Builtin(Builtin::IsFpClass) => Scalar::new(is_any_class(first, format, &operands[1].bits)),
        Operation::Compare(predicate) => {
            let unsigned_zeros = WithoutNsz(flags);
            let [a, b] = [0, 1].map(|index| relax(&unsigned_zeros, &operands[index].bits, format, effects));
            Scalar { bits: float_compare(predicate, &a.bits, &b.bits, format), poison: a.poison.or(&b.poison) }
        }
        _ => {
            let relaxed: SmallVec<[_; 3]> = operands.iter().map(|x| relax(flags, &x.bits, format, effects)).collect();
            let inputs: SmallVec<[_; 3]> = relaxed.iter().map(|operand| &operand.bits).collect();
            let value = Arithmetic { inputs: &inputs, format, effects }.evaluate(operation, to.format());
            let result = relax(flags, &value, to.format(), effects);
            relaxed.iter().fold(result, |result, operand| result.poison_if(&operand.poison))
        }
    }
}

/// A comparison cannot see the sign of a zero, so it need not choose one.
struct WithoutNsz<'a, F>(&'a F);

impl<B: Bits, F: FlagSet<B>> FlagSet<B> for WithoutNsz<'_, F> {
    fn has(&self, flag: Flags) -> B {
        if flag == Flags::NSZ { B::truth(false) } else { self.0.has(flag) }
    }
}

fn is_any_class<B: Bits>(value: &B, format: FloatFormat, mask: &B) -> B {
    if let Some(mask) = mask.known() {
        return value.is_class(format, FloatClass::from_bits_truncate(mask.low_u64() as u16));
    }
    B::any(FloatClass::all().iter().map(|class| {
        let wanted = mask.bit(class.bits().trailing_zeros());
        wanted.and(&value.is_class(format, class))
    }))
}

/// An operation from floats to a float.
struct Arithmetic<'a, B, E> {
    inputs: &'a [&'a B],
    format: FloatFormat,
    effects: &'a mut E,
}

impl<B: Bits, E: Effects<B>> Arithmetic<'_, B, E> {
    fn evaluate(&mut self, operation: Operation, to: FloatFormat) -> B {
        use {Builtin::*, FloatPrimitive as P};
        let (first, format) = (self.inputs[0], self.format);
        let primitive = |primitive| B::float(primitive, format, self.inputs);
        let value = match operation {
            Operation::Opcode(Opcode::FNeg) => return float_negate(first, format),
            Operation::Opcode(Opcode::FAdd) => primitive(P::Add),
            Operation::Opcode(Opcode::FSub) => primitive(P::Sub),
            Operation::Opcode(Opcode::FMul) => primitive(P::Mul),
            Operation::Opcode(Opcode::FDiv) => primitive(P::Div),
            Operation::Opcode(Opcode::FRem) => primitive(P::Rem),
            Operation::Opcode(Opcode::FpExt | Opcode::FpTrunc) => primitive(P::Convert(to)),
            Operation::Builtin(FAbs) => return with_sign(first, &B::truth(false), format),
            Operation::Builtin(CopySign) => return with_sign(first, &float_sign(self.inputs[1], format), format),
            Operation::Builtin(Canonicalize) => return self.canonicalize(),
            Operation::Builtin(Sqrt) => primitive(P::Sqrt),
            Operation::Builtin(Fma) => primitive(P::MulAdd),
            Operation::Builtin(FMulAdd) => {
                let product = B::float(P::Mul, format, &self.inputs[..2]);
                let (unfused, fused) = (B::float(P::Add, format, &[&product, self.inputs[2]]), primitive(P::MulAdd));
                self.effects.choose(1).select(&unfused, &fused)
            }
            Operation::Builtin(Floor) => primitive(P::RoundToIntegral(Rounding::TowardNegative)),
            Operation::Builtin(Ceil) => primitive(P::RoundToIntegral(Rounding::TowardPositive)),
            Operation::Builtin(Trunc) => primitive(P::RoundToIntegral(Rounding::TowardZero)),
            Operation::Builtin(Round) => primitive(P::RoundToIntegral(Rounding::NearestTiesToAway)),
            Operation::Builtin(Rint | NearbyInt | RoundEven) => {
                primitive(P::RoundToIntegral(Rounding::NearestTiesToEven))
            }
            Operation::Builtin(builtin @ (MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum)) => {
                self.extremum(builtin)
            }
            _ => unreachable!("{operation:?} does not work on floats"),
        };
        if is_nan(&value, to).is_false() {
            return value;
        }
        let nan = self.any_nan(to);
        B::float(P::ReplaceNan, to, &[&value, &nan])
    }

    /// Orders -0 below +0. The three families differ in when a NaN operand wins.
    fn extremum(&mut self, builtin: Builtin) -> B {
        let (a, b, format) = (self.inputs[0], self.inputs[1], self.format);
        let either = |classes| a.is_class(format, classes).or(&b.is_class(format, classes));
        let nan_wins = match builtin {
            Builtin::Minimum | Builtin::Maximum => either(FloatClass::NAN),
            // An operation may treat a signaling NaN as if it were quiet.
            Builtin::MinNum | Builtin::MaxNum => {
                either(FloatClass::SIGNALING_NAN).and_then(|| self.effects.choose(1).not())
            }
            _ => B::truth(false),
        };
        let tied_below = B::float(FloatPrimitive::Equal, format, &[a, b]).and(&float_sign(a, format));
        let below = B::float(FloatPrimitive::Less, format, &[a, b]).or(&tied_below);
        let is_minimum = matches!(builtin, Builtin::MinNum | Builtin::Minimum | Builtin::MinimumNum);
        let ordered = if is_minimum { below.select(a, b) } else { below.select(b, a) };
        let number = is_nan(a, format).select(b, &is_nan(b, format).select(a, &ordered));
        nan_wins.select(&constant(Float::nan(format)), &number)
    }

    /// A NaN becomes quiet, with its payload or with none.
    fn canonicalize(&mut self) -> B {
        let (value, format) = (self.inputs[0], self.format);
        let (preferred, choice) = (constant(Float::nan(format)), self.effects.choose(2));
        let nan = choice.bit(0).select(&preferred, &value.or(&preferred));
        B::float(FloatPrimitive::ReplaceNan, format, &[value, &choice.bit(1).select(&float_negate(&nan, format), &nan)])
    }

    /// Any NaN that the operation may return: of either sign, and the preferred one, or an operand's as it is or
    /// made quiet. The preferred choice is the first NaN operand, made quiet.
    fn any_nan(&mut self, to: FloatFormat) -> B {
        let choice = self.effects.choose(self.inputs.len() as u32 + 2);
        let (flip_sign, keep_signaling) = (choice.bit(0), choice.bit(1));
        let preferred: B = constant(Float::nan(to));
        let nan = self.inputs.iter().enumerate().rev().fold(preferred.clone(), |later, (index, input)| {
            let taken = is_nan(*input, self.format).and(&choice.bit(index as u32 + 2).not());
            let moved = move_payload(*input, self.format, to);
            // A signaling NaN whose whole payload was cut off would be an infinity.
            let unchanged =
                if to == self.format { keep_signaling.clone() } else { keep_signaling.and(&is_nan(&moved, to)) };
            taken.select(&unchanged.select(&moved, &moved.or(&preferred)), &later)
        });
        flip_sign.select(&float_negate(&nan, to), &nan)
    }
}

/// A NaN's sign, quiet bit and the high bits of its payload, in another format.
fn move_payload<B: Bits>(nan: &B, from: FloatFormat, to: FloatFormat) -> B {
    if from == to {
        return nan.clone();
    }
    let fraction_bits =
        |format: FloatFormat| if format == FloatFormat::PpcDoubleDouble { 52 } else { format.precision() - 1 };
    let kept = fraction_bits(from).min(fraction_bits(to));
    let fraction = nan.extract(fraction_bits(from) - kept, kept).zext(to.bits());
    let positive = fraction.shl(&fraction.like((fraction_bits(to) - kept).into())).or(&constant(Float::infinity(to)));
    with_sign(&positive, &float_sign(nan, from), to)
}
