//! How a function's arithmetic treats subnormal numbers: `denormal_fpenv`, and the strings that said so before LLVM 23.

use crate::keyword::keywords;
use crate::{AttrKind, AttrSet, Context, Float, FloatClass, FloatFormat};

keywords! {
    /// What becomes of a subnormal number.
    pub enum Subnormals {
        Kept = "ieee",
        /// Taken to be the zero of their sign.
        SignedZero = "preservesign",
        PositiveZero = "positivezero",
        /// Any of those, as the program sets it.
        Dynamic = "dynamic",
    }
}

impl Subnormals {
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

    fn of_string(text: &[u8]) -> (Self, Self) {
        let mut modes = text.split(|&byte| byte == b',').map(|mode| match mode {
            b"ieee" | b"" => Self::Kept,
            b"preserve-sign" => Self::SignedZero,
            b"positive-zero" => Self::PositiveZero,
            _ => Self::Dynamic,
        });
        let results = modes.next().unwrap_or(Self::Kept);
        (results, modes.next().unwrap_or(results))
    }
}

/// Each pair has the treatment of results, and that of operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SubnormalModes {
    pub default: (Subnormals, Subnormals),
    /// That of `float`.
    pub single: (Subnormals, Subnormals),
}

impl SubnormalModes {
    pub const IEEE: Self = Self::from_bits(0);

    pub fn of_format(self, format: FloatFormat) -> (Subnormals, Subnormals) {
        if format == FloatFormat::Single { self.single } else { self.default }
    }

    pub const fn bits(self) -> u64 {
        self.default.0 as u64 | (self.default.1 as u64) << 2 | (self.single.0 as u64) << 4 | (self.single.1 as u64) << 6
    }

    pub const fn from_bits(bits: u64) -> Self {
        let (all, bits) = (Subnormals::ALL, bits as usize);
        Self { default: (all[bits & 3], all[bits >> 2 & 3]), single: (all[bits >> 4 & 3], all[bits >> 6 & 3]) }
    }
}

impl Context {
    /// What a function's attributes say.
    pub fn subnormal_modes(&self, set: AttrSet) -> SubnormalModes {
        if let Some(bits) = self.int_attr(set, AttrKind::DenormalFpEnv) {
            return SubnormalModes::from_bits(bits);
        }
        let default = Subnormals::of_string(self.string_attr(set, "denormal-fp-math").unwrap_or_default());
        let single = self.string_attr(set, "denormal-fp-math-f32").map_or(default, Subnormals::of_string);
        SubnormalModes { default, single }
    }
}
