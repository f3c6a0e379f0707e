//! A formula with its costly arithmetic left unknown.
//!
//! Most transformations move signs and special cases around arithmetic that they leave alone. So multipliers and
//! dividers become unknown functions, and a float operation becomes its special cases and its sign, in plain bits,
//! around an unknown function of the operands' magnitudes. If the outline has no model, neither has the formula.

use sloyd_ir::{Float, FloatClass, FloatFormat};
use sloyd_semantics::{Binary, Bits, Comparison, FloatPrimitive};

use crate::term::{Op, Term};

/// `None` if there is nothing to leave out.
pub fn outline(formula: &Term) -> Option<Term> {
    let replace = |term: &Term, operands: &[&Term]| {
        let node = term.as_node()?;
        let unknown = |width: u32, arguments: &[&Term]| Term::function(&format!("{:?}", node.op), width, arguments);
        match node.op {
            Op::Binary(Binary::Mul | Binary::UDiv | Binary::SDiv | Binary::URem | Binary::SRem)
            | Op::Comparison(Comparison::SignedMulOverflows | Comparison::UnsignedMulOverflows) => {
                (operands[0].width() > 8).then(|| unknown(node.width, operands))
            }
            Op::Float(op, format) if format.is_ieee() => Sketch { format, core: &unknown_core }.apply(op, operands),
            _ => None,
        }
    };
    Some(Term::rewrite(&[formula], |_| true, replace).remove(0)).filter(|outline| outline != formula)
}

/// An operation on positive, finite numbers, of which only the last may have a sign.
type Core<'a> = &'a dyn Fn(FloatPrimitive, FloatFormat, &[&Term]) -> Term;

fn unknown_core(op: FloatPrimitive, format: FloatFormat, operands: &[&Term]) -> Term {
    Term::function(&format!("{op:?} of {}", format.name()), format.bits(), operands)
}

struct Sketch<'a> {
    format: FloatFormat,
    core: Core<'a>,
}

fn magnitude(value: &Term) -> Term {
    value.trunc(value.width() - 1)
}

fn positive(magnitude: &Term) -> Term {
    Term::truth(false).concat(magnitude)
}

/// The first of `cases` whose condition holds.
fn first_of<const N: usize>(cases: [(Term, Term); N], otherwise: Term) -> Term {
    cases.iter().rev().fold(otherwise, |later, (condition, value)| condition.select(value, &later))
}

impl Sketch<'_> {
    fn apply(&self, op: FloatPrimitive, operands: &[&Term]) -> Option<Term> {
        use FloatPrimitive::*;
        Some(match (op, operands) {
            (IsClass(classes), [a]) => self.is_class(a, classes),
            (ReplaceNan, [a, b]) => self.is_nan(a).select(b, a),
            (Equal, [a, b]) => self.are_ordered(a, b).and(&a.equals(b).or(&are_zeros(a, b))),
            (Less, [a, b]) => self.are_ordered(a, b).and(&are_zeros(a, b).not()).and(&order_key(a).ult(&order_key(b))),
            (Add, [a, b]) => self.add(a, b),
            (Sub, [a, b]) => self.add(a, &b.is_negative().not().concat(&magnitude(b))),
            (Mul, [a, b]) => self.mul(a, b),
            (Div, [a, b]) => self.div(a, b),
            (Rem, [a, b]) => self.rem(a, b),
            (MulAdd, [a, b, c]) => self.mul_add(a, b, c),
            (Sqrt, [a]) => self.sqrt(a),
            _ => return None,
        })
    }

    /// The magnitude of a constant.
    fn size(&self, constant: fn(FloatFormat) -> Float) -> Term {
        magnitude(&Term::Known(constant(self.format).to_int_bits()))
    }

    fn nan(&self) -> Term {
        positive(&self.size(Float::nan))
    }

    fn is_nan(&self, value: &Term) -> Term {
        self.size(Float::infinity).ult(&magnitude(value))
    }

    fn is(&self, value: &Term, constant: fn(FloatFormat) -> Float) -> Term {
        magnitude(value).equals(&self.size(constant))
    }

    fn are_ordered(&self, a: &Term, b: &Term) -> Term {
        self.is_nan(a).or(&self.is_nan(b)).not()
    }

    fn is_class(&self, value: &Term, classes: FloatClass) -> Term {
        let below = |constant| magnitude(value).ult(&self.size(constant));
        let (is_zero, is_negative) = (self.is(value, Float::zero), value.is_negative());
        let is_quiet = value.bit(self.format.precision() - 2);
        let kinds = [
            (FloatClass::NAN, self.is_nan(value)),
            (FloatClass::INFINITY, self.is(value, Float::infinity)),
            (FloatClass::NORMAL, below(Float::infinity).and(&below(Float::smallest_normal).not())),
            (FloatClass::SUBNORMAL, below(Float::smallest_normal).and(&is_zero.not())),
            (FloatClass::ZERO, is_zero),
        ];
        Term::any(kinds.into_iter().map(|(kind, is_kind)| {
            let (upper, is_upper) = if kind == FloatClass::NAN {
                (FloatClass::QUIET_NAN, &is_quiet)
            } else {
                (FloatClass::NEGATIVE, &is_negative)
            };
            let [with, without] = [kind & upper, kind - upper].map(|half| Term::truth(classes.contains(half)));
            is_kind.and(&is_upper.select(&with, &without))
        }))
    }

    /// The magnitude that the core gives, which is no NaN.
    fn core_size(&self, result: &Term) -> Term {
        self.is_nan(result).select(&self.size(Float::infinity), &magnitude(result))
    }

    fn core(&self, op: FloatPrimitive, operands: &[&Term]) -> Term {
        self.core_size(&(self.core)(op, self.format, operands))
    }

    fn add(&self, a: &Term, b: &Term) -> Term {
        let swaps = magnitude(a).ult(&magnitude(b));
        let (large, small) = (swaps.select(b, a), swaps.select(a, b));
        let opposed = a.is_negative().xor(&b.is_negative());
        let cancels = opposed.and(&magnitude(a).equals(&magnitude(b)));
        let sum = self.core(FloatPrimitive::Add, &[&positive(&magnitude(&large)), &opposed.concat(&magnitude(&small))]);
        let cases = [
            (self.is_nan(&large).or(&cancels.and(&self.is(&large, Float::infinity))), self.nan()),
            (cancels, a.like(0)),
            (self.is(&large, Float::infinity).or(&self.is(&small, Float::zero)), large.clone()),
        ];
        first_of(cases, large.is_negative().concat(&sum))
    }

    /// Two magnitudes as positive numbers, the larger first.
    fn sorted(a: &Term, b: &Term) -> (Term, Term) {
        let (a, b) = (positive(&magnitude(a)), positive(&magnitude(b)));
        (a.ult(&b).select(&b, &a), a.ult(&b).select(&a, &b))
    }

    fn mul(&self, a: &Term, b: &Term) -> Term {
        let (large, small) = Self::sorted(a, b);
        let (is_infinite, is_zero) = (self.is(&large, Float::infinity), self.is(&small, Float::zero));
        let cases = [
            (is_infinite.or(&self.is(&small, Float::one)), magnitude(&large)),
            (is_zero.or(&self.is(&large, Float::one)), magnitude(&small)),
        ];
        let size = first_of(cases, self.core(FloatPrimitive::Mul, &[&large, &small]));
        let is_invalid = self.is_nan(&large).or(&is_infinite.and(&is_zero));
        is_invalid.select(&self.nan(), &a.is_negative().xor(&b.is_negative()).concat(&size))
    }

    fn div(&self, a: &Term, b: &Term) -> Term {
        let (top, bottom) = (magnitude(a), magnitude(b));
        let is_extreme = self.is(a, Float::zero).or(&self.is(a, Float::infinity));
        let cases = [
            (is_extreme.or(&self.is(b, Float::one)), top.clone()),
            (self.is(b, Float::zero), self.size(Float::infinity)),
            (self.is(b, Float::infinity), top.like(0)),
            (top.equals(&bottom), self.size(Float::one)),
        ];
        let size = first_of(cases, self.core(FloatPrimitive::Div, &[&positive(&top), &positive(&bottom)]));
        let is_invalid = self.are_ordered(a, b).not().or(&is_extreme.and(&top.equals(&bottom)));
        is_invalid.select(&self.nan(), &a.is_negative().xor(&b.is_negative()).concat(&size))
    }

    fn rem(&self, a: &Term, b: &Term) -> Term {
        let (top, bottom) = (magnitude(a), magnitude(b));
        let rest = self.core(FloatPrimitive::Rem, &[&positive(&top), &positive(&bottom)]);
        let size = first_of([(top.ult(&bottom), top.clone()), (top.equals(&bottom), top.like(0))], rest);
        let is_invalid =
            Term::any([self.are_ordered(a, b).not(), self.is(a, Float::infinity), self.is(b, Float::zero)]);
        is_invalid.select(&self.nan(), &a.is_negative().concat(&size))
    }

    fn mul_add(&self, a: &Term, b: &Term, c: &Term) -> Term {
        let ((large, small), product) = (Self::sorted(a, b), self.mul(a, b));
        let is_exact = Term::any([
            self.size(Float::infinity).ule(&magnitude(&large)),
            self.is(&small, Float::zero),
            self.is(&small, Float::one),
            self.is(&large, Float::one),
        ]);
        // With a negative product, the result is that of the negated sum, negated; but an exact zero is always positive.
        let flips = a.is_negative().xor(&b.is_negative());
        let addend = c.is_negative().xor(&flips).concat(&magnitude(c));
        let core = |operands: &[&Term]| (self.core)(FloatPrimitive::MulAdd, self.format, operands);
        let result = core(&[&large, &small, &addend]);
        let mirrored = core(&[&Term::truth(true).concat(&magnitude(&large)), &small, c]);
        let sign = flips.select(&self.is(&result, Float::zero).select(&mirrored, &result.not()), &result).is_negative();
        let cases = [
            (is_exact.or(&self.is_nan(c)), self.add(&product, c)),
            (self.is(c, Float::infinity), c.clone()),
            (self.is(c, Float::zero), product),
        ];
        first_of(cases, sign.concat(&self.core_size(&result)))
    }

    fn sqrt(&self, a: &Term) -> Term {
        let cases = [
            (self.is(a, Float::zero), a.clone()),
            (self.is_nan(a).or(&a.is_negative()), self.nan()),
            (self.is(a, Float::infinity), a.clone()),
        ];
        first_of(cases, positive(&self.core(FloatPrimitive::Sqrt, &[a])))
    }
}

fn are_zeros(a: &Term, b: &Term) -> Term {
    magnitude(a).or(&magnitude(b)).is_zero()
}

/// Unsigned, these are in the order of the numbers.
fn order_key(value: &Term) -> Term {
    value.is_negative().select(&value.not(), &Term::truth(true).concat(&magnitude(value)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::solve::sample;

    /// With the true operation for its core, a sketch is the true operation.
    #[test]
    fn sketches_leave_out_only_their_core() {
        use FloatPrimitive::*;
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..60_000 {
            let format = [FloatFormat::Half, FloatFormat::BFloat, FloatFormat::Double][rng.usize(..3)];
            let [a, b, mut c] = [(); 3].map(|()| Term::Known(sample(&mut rng, format.bits())));
            if rng.u32(..4) == 0 {
                c = sloyd_semantics::float_negate(&Term::float(Mul, format, &[&a, &b]), format);
            }
            let classes = IsClass(FloatClass::from_bits_truncate(rng.u16(..)));
            let arities = [Add, Sub, Mul, Div, Rem, Less, Equal].map(|op| (op, 2));
            for (op, arity) in arities.into_iter().chain([(MulAdd, 3), (Sqrt, 1), (classes, 1)]) {
                let operands = &[&a, &b, &c][..arity];
                let sketched = Sketch { format, core: &Term::float }.apply(op, operands);
                assert_eq!(sketched, Some(Term::float(op, format, operands)), "{op:?} {format:?} {operands:?}");
            }
        }
    }
}
