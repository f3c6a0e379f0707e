//! The functions of C's math library, and their values.
//!
//! Those that IEEE 754 does not define exactly are correctly rounded to `double` by a library written in Rust, so the
//! host's never matters.

use sloyd_ir::{Float, FloatClass, FloatFormat, Int, Intrinsic, Predicate, Round};

macro_rules! functions {
    ($($variant:ident $name:literal $prototype:literal $($intrinsic:ident)?,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Math { $($variant,)* }

        impl Math {
            /// The name of its `double` form.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            /// Its result and then its parameters: `f` is the float type, `i` an `int`, and `p` a pointer.
            pub const fn prototype(self) -> &'static str {
                match self { $(Self::$variant => $prototype,)* }
            }

            /// The intrinsic that gives the same value and never sets `errno`.
            pub const fn intrinsic(self) -> Option<Intrinsic> {
                match self { $($(Self::$variant => Some(Intrinsic::$intrinsic),)?)* _ => None }
            }

            #[inline]
            pub const fn of_intrinsic(intrinsic: Intrinsic) -> Option<Self> {
                match intrinsic { $($(Intrinsic::$intrinsic => Some(Self::$variant),)?)* _ => None }
            }
        }
    };
}

functions! {
    Acos "acos" "ff" Acos, Acosh "acosh" "ff", Asin "asin" "ff" Asin, Asinh "asinh" "ff", Atan "atan" "ff" Atan,
    Atan2 "atan2" "fff" Atan2, Atanh "atanh" "ff", Cabs "cabs" "fff", Cbrt "cbrt" "ff", Ceil "ceil" "ff" Ceil,
    CopySign "copysign" "fff" Copysign, Cos "cos" "ff" Cos, Cosh "cosh" "ff" Cosh, Erf "erf" "ff", Exp "exp" "ff" Exp,
    Exp10 "exp10" "ff" Exp10, Exp2 "exp2" "ff" Exp2, Expm1 "expm1" "ff", Fabs "fabs" "ff" Fabs, Fdim "fdim" "fff",
    Floor "floor" "ff" Floor, Fmax "fmax" "fff" Maxnum, FmaximumNum "fmaximum_num" "fff" Maximumnum,
    Fmin "fmin" "fff" Minnum, FminimumNum "fminimum_num" "fff" Minimumnum, Fmod "fmod" "fff", Ilogb "ilogb" "if",
    Ldexp "ldexp" "ffi" Ldexp, Log "log" "ff" Log, Log10 "log10" "ff" Log10, Log1p "log1p" "ff", Log2 "log2" "ff" Log2,
    Logb "logb" "ff", Nan "nan" "fp", NearbyInt "nearbyint" "ff" Nearbyint, Pow "pow" "fff" Pow,
    Remainder "remainder" "fff", Remquo "remquo" "fffp", Rint "rint" "ff" Rint, Round "round" "ff" Round,
    RoundEven "roundeven" "ff" Roundeven, Sin "sin" "ff" Sin, Sinh "sinh" "ff" Sinh, Sqrt "sqrt" "ff" Sqrt,
    Tan "tan" "ff" Tan, Tanh "tanh" "ff" Tanh, Trunc "trunc" "ff" Trunc,
}

/// What a math function gives.
#[derive(Clone, Copy, Debug)]
pub struct Evaluated {
    pub value: Float,
    /// Whether there was a domain, pole or range error, which the library may report in `errno`.
    pub is_error: bool,
}

impl Math {
    /// How it rounds to an integer, if that is what it does.
    pub const fn rounding(self) -> Option<Round> {
        Some(match self {
            Self::Ceil => Round::TowardPositive,
            Self::Floor => Round::TowardNegative,
            Self::Trunc => Round::TowardZero,
            Self::Round => Round::NearestTiesToAway,
            Self::Rint | Self::NearbyInt | Self::RoundEven => Round::NearestTiesToEven,
            _ => return None,
        })
    }

    /// For arguments of one format, as many as it takes. None where the value is not known here.
    pub fn evaluate(self, arguments: &[Float]) -> Option<Evaluated> {
        let (x, y) = (*arguments.first()?, *arguments.last()?);
        let format = Some(x.format()).filter(|&format| format != FloatFormat::PpcDoubleDouble)?;
        let exact = |value: Float| Some(Evaluated { value, is_error: false });
        let value = match self {
            Self::Fabs => return exact(x.abs()),
            _ if self.rounding().is_some() => return exact(x.round_to_integral(self.rounding()?)),
            Self::Fdim if x.compare(Predicate::FOle, y) => return exact(Float::zero(format)),
            Self::Fdim if x.is_infinite() || y.is_infinite() || x.is_nan() || y.is_nan() => return exact(x - y),
            Self::Pow if !x.is_finite() || !y.is_finite() => return exact(self.approximate(x, y)?.value),
            _ if !x.is_finite() || !y.is_finite() => return None,
            Self::Fdim => x - y,
            Self::Sqrt => x.sqrt(),
            Self::Fmod => x % y,
            Self::Remainder => x.remainder(y),
            Self::Logb if !x.is_zero() => Float::from_int(format, &Int::from_i64(32, x.exponent().into()), true).0,
            _ => return self.approximate(x, y),
        };
        Some(Evaluated { value, is_error: !value.is_finite() })
    }

    fn approximate(self, x: Float, y: Float) -> Option<Evaluated> {
        let format = Some(x.format()).filter(|format| format.bits() <= 64)?;
        let [a, b] = [x, y].map(|number| f64::from_bits(number.convert(FloatFormat::Double).0.bits() as u64));
        let wide = match self {
            Self::Acos => pxfm::f_acos(a),
            Self::Asin => pxfm::f_asin(a),
            Self::Atan => pxfm::f_atan(a),
            // Some libraries count this a domain error.
            Self::Atan2 if x.is_zero() && y.is_zero() => return None,
            Self::Atan2 => pxfm::f_atan2(a, b),
            Self::Cos => pxfm::f_cos(a),
            Self::Cosh => pxfm::f_cosh(a),
            Self::Erf => pxfm::f_erf(a),
            Self::Exp => pxfm::f_exp(a),
            Self::Exp10 => pxfm::f_exp10(a),
            Self::Exp2 => pxfm::f_exp2(a),
            Self::Log => pxfm::f_log(a),
            Self::Log10 => pxfm::f_log10(a),
            Self::Log1p => pxfm::f_log1p(a),
            Self::Log2 => pxfm::f_log2(a),
            Self::Pow => pxfm::f_pow(a, b),
            Self::Sin => pxfm::f_sin(a),
            Self::Sinh => pxfm::f_sinh(a),
            Self::Tan => pxfm::f_tan(a),
            Self::Tanh => pxfm::f_tanh(a),
            _ => return None,
        };
        // Which NaN arithmetic gives is the one thing here that depends on the host.
        let value = match wide.is_nan() {
            true => Float::nan(format),
            false => Float::from_bits(FloatFormat::Double, wide.to_bits().into()).convert(format).0,
        };
        let has_root_at_one = matches!(self, Self::Log | Self::Log2 | Self::Log10 | Self::Acos);
        let is_true_zero = value.is_zero() && (x.is_zero() || has_root_at_one);
        Some(Evaluated { value, is_error: !is_true_zero && !value.class().intersects(FloatClass::NORMAL) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(math: Math, arguments: &[f32]) -> (f32, bool) {
        let arguments: Vec<_> =
            arguments.iter().map(|x| Float::from_bits(FloatFormat::Single, x.to_bits().into())).collect();
        let Evaluated { value, is_error } = math.evaluate(&arguments).expect("a value");
        (f32::from_bits(value.bits() as u32), is_error)
    }

    #[test]
    fn errors_are_those_of_the_result_format() {
        assert_eq!(evaluate(Math::Exp2, &[127.0]), (2f32.powi(127), false));
        assert_eq!(evaluate(Math::Exp2, &[128.0]), (f32::INFINITY, true));
        assert_eq!(evaluate(Math::Exp2, &[-200.0]), (0.0, true));
        assert_eq!(evaluate(Math::Log, &[1.0]), (0.0, false));
        assert_eq!(evaluate(Math::Log, &[0.0]), (f32::NEG_INFINITY, true));
        assert!(evaluate(Math::Fmod, &[1.0, 0.0]).1 && evaluate(Math::Sqrt, &[-1.0]).1);
    }

    #[test]
    fn a_remainder_is_to_the_nearest_multiple() {
        assert_eq!(evaluate(Math::Remainder, &[5.0, 3.0]), (-1.0, false));
        assert_eq!(evaluate(Math::Fmod, &[5.0, 3.0]), (2.0, false));
    }
}
