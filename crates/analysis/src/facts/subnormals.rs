//! How a function's arithmetic treats subnormal numbers.

use sloyd_ir::{Float, FloatClass, FloatFormat};

use super::Facts;

/// One half of the `denormal-fp-math` attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subnormals {
    Kept,
    /// Taken to be the zero of their sign.
    SignedZero,
    PositiveZero,
    /// Any of those, as the program sets it.
    Dynamic,
}

impl Subnormals {
    fn parse(text: &[u8]) -> Self {
        match text {
            b"ieee" | b"" => Self::Kept,
            b"preserve-sign" => Self::SignedZero,
            b"positive-zero" => Self::PositiveZero,
            _ => Self::Dynamic,
        }
    }

    /// What a number is taken to be, if that is known.
    pub fn apply(self, number: Float) -> Option<Float> {
        match self {
            _ if !number.class().intersects(FloatClass::SUBNORMAL) => Some(number),
            Self::Kept => Some(number),
            Self::SignedZero => Some(Float::zero(number.format()).with_sign(number.is_negative())),
            Self::PositiveZero => Some(Float::zero(number.format())),
            Self::Dynamic => None,
        }
    }
}

impl Facts<'_> {
    /// The treatment of results, and that of operands.
    pub fn subnormals(self, format: FloatFormat) -> (Subnormals, Subnormals) {
        let attr = |key| self.function.cx.string_attr(self.function.header().attrs.function, key);
        let own = if format == FloatFormat::Single { attr("denormal-fp-math-f32") } else { None };
        let mut modes =
            own.or(attr("denormal-fp-math")).unwrap_or_default().split(|&byte| byte == b',').map(Subnormals::parse);
        let results = modes.next().unwrap_or(Subnormals::Kept);
        (results, modes.next().unwrap_or(results))
    }

    /// Whether all arithmetic treats them as IEEE 754 does, and none flushes them to zero.
    pub fn keeps_subnormals(self) -> bool {
        let is_kept = |format| self.subnormals(format) == (Subnormals::Kept, Subnormals::Kept);
        self.function.header().attrs.function.is_empty() || is_kept(FloatFormat::Single) && is_kept(FloatFormat::Double)
    }
}
