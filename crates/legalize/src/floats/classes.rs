//! `is.fpclass`. As integers, the floats of each class and sign form an interval, so a test is a few range checks.

use sloyd_ir::{Float, FloatClass, Int, Intrinsic, Predicate};

use crate::driver::Legalizer;
use crate::forms::is_computed_float;
use crate::value::Val;

/// The classes of positive floats, in the order of their bits.
const RISING: [FloatClass; 6] = [
    FloatClass::POSITIVE_ZERO,
    FloatClass::POSITIVE_SUBNORMAL,
    FloatClass::POSITIVE_NORMAL,
    FloatClass::POSITIVE_INFINITY,
    FloatClass::SIGNALING_NAN,
    FloatClass::QUIET_NAN,
];

impl Legalizer<'_, '_> {
    pub fn is_in_class(&self, value: Val, test: u32) -> Val {
        let classes = FloatClass::from_bits_truncate(test as u16);
        if let Some(result) = self.class_by_comparing(value, classes) {
            return result;
        }
        let format = self.float_format(value.ty).expect("a float");
        let (mut bits, mut width, fraction) = (self.float_bits(value), format.bits(), format.precision() - 1);
        if width == 80 {
            // Without its explicit integer bit, it is laid out as the other formats are.
            let upper = self.shl(self.lshr(bits, 64), 63);
            width = 79;
            bits = self.trunc(self.or(upper, self.and(bits, i64::MAX)), self.with_bits(bits.ty, width));
        }
        let infinity = Int::low_mask(width, format.exponent_bits()).shl(fraction);
        let (normal, quiet) = (Int::one_bit(width, fraction), infinity.with_bit(fraction - 1, true));
        let sign = Int::signed_min(width);
        let bounds =
            [Int::zero(width), Int::one(width), normal, infinity.clone(), infinity.add_i64(1), quiet, sign.clone()];
        let mut result = self.zero(self.with_bits(value.ty, 1));
        let mut test_runs = |bits: Val, classes: FloatClass| {
            let mut first = 0;
            for run in RISING.chunk_by(|&a, &b| classes.contains(a) == classes.contains(b)) {
                if classes.contains(run[0]) {
                    let length = bounds[first + run.len()].sub(&bounds[first]);
                    result =
                        self.or(result, self.compare(Predicate::Ult, self.sub(bits, bounds[first].clone()), length));
                }
                first += run.len();
            }
        };
        if classes == classes.negated() {
            test_runs(self.and(bits, sign.not()), classes);
        } else {
            test_runs(bits, classes);
            test_runs(self.xor(bits, sign), classes.negated());
        }
        result
    }

    /// The tests that one comparison does. That could raise an exception, which the intrinsic never does.
    fn class_by_comparing(&self, value: Val, classes: FloatClass) -> Option<Val> {
        if self.is_strict || !is_computed_float(self.cx.scalar_type(value.ty)) {
            return None;
        }
        let nonfinite = FloatClass::NAN | FloatClass::INFINITY;
        for (known, predicate) in
            [(FloatClass::NAN, Predicate::FUno), (FloatClass::INFINITY, Predicate::FOge), (nonfinite, Predicate::FUge)]
        {
            if classes != known && classes != !known {
                continue;
            }
            let chosen = if classes == known { predicate } else { predicate.inverse() };
            if predicate == Predicate::FUno {
                return Some(self.compare(chosen, value, value));
            }
            let infinity = Float::infinity(self.float_format(value.ty)?);
            return Some(self.compare(chosen, self.unary(Intrinsic::Fabs, value), infinity));
        }
        None
    }
}
