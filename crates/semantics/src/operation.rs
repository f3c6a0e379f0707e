//! Lane-wise operations on scalars that may be poison.
//!
//! `undef` is not a kind of scalar: whoever calls [`Operation::apply`] picks a value for each use of one.

use sloyd_ir::{Flags, FloatFormat, Int, OpClass, Opcode, Predicate, Type};

use crate::{Bits, Builtin, float, integer};

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Int(u32),
    Float(FloatFormat),
}

impl Sort {
    /// The sort of a scalar integer or float type.
    #[inline]
    pub fn of(ty: Type) -> Option<Self> {
        ty.int_width().map(Self::Int).or_else(|| ty.float_format().map(Self::Float))
    }

    #[inline]
    pub const fn width(self) -> u32 {
        match self {
            Self::Int(width) => width,
            Self::Float(format) => format.bits(),
        }
    }

    pub(crate) fn format(self) -> FloatFormat {
        match self {
            Self::Float(format) => format,
            Self::Int(_) => unreachable!("a floating-point operation on an integer"),
        }
    }
}

impl std::fmt::Display for Sort {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Int(width) => write!(f, "i{width}"),
            Self::Float(format) => f.write_str(format.name()),
        }
    }
}

/// One lane of a value. Where `poison` is true, `bits` means nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scalar<B> {
    pub bits: B,
    pub poison: B,
}

impl<B: Bits> Scalar<B> {
    /// A value that is not poison.
    #[inline]
    pub fn new(bits: B) -> Self {
        Self { bits, poison: B::truth(false) }
    }

    pub fn poison(width: u32) -> Self {
        Self { bits: B::number(width, 0), poison: B::truth(true) }
    }

    #[inline]
    #[must_use]
    pub fn poison_if(self, condition: &B) -> Self {
        Self { poison: self.poison.or(condition), ..self }
    }

    pub fn select(condition: &B, if_true: &Self, if_false: &Self) -> Self {
        Self {
            bits: condition.select(&if_true.bits, &if_false.bits),
            poison: condition.select(&if_true.poison, &if_false.poison),
        }
    }
}

/// An instruction's flags, which a proof of a rule may leave unknown.
pub trait FlagSet<B> {
    /// Whether this one flag is set.
    fn has(&self, flag: Flags) -> B;
}

impl<B: Bits> FlagSet<B> for Flags {
    #[inline]
    fn has(&self, flag: Flags) -> B {
        B::truth(self.contains(flag))
    }
}

/// What an operation does besides giving a value.
pub trait Effects<B> {
    /// Any bits at all. Zeros select the behaviour that constant folding prefers.
    fn choose(&mut self, width: u32) -> B;
    /// The operation has undefined behaviour if `condition` holds.
    fn undefined_if(&mut self, condition: B);
}

/// Concrete effects that make the preferred choice each time.
#[derive(Debug, Default)]
pub struct Preferred {
    pub undefined: bool,
}

impl Effects<Int> for Preferred {
    #[inline]
    fn choose(&mut self, width: u32) -> Int {
        Int::zero(width)
    }

    #[inline]
    fn undefined_if(&mut self, condition: Int) {
        self.undefined |= condition.is_one();
    }
}

/// An operation whose result in one lane depends only on its operands in that lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// A binary operation, `fneg`, `select`, `freeze`, or a cast that involves no pointer.
    Opcode(Opcode),
    Compare(Predicate),
    Builtin(Builtin),
}

impl Operation {
    /// The operation with which `llvm.<name>`, a `vector.reduce.*` intrinsic, combines lanes.
    pub fn reduction(name: &str) -> Option<Self> {
        Some(match name.strip_prefix("vector.reduce.")? {
            "fmin" => Self::Builtin(Builtin::MinNum),
            "fmax" => Self::Builtin(Builtin::MaxNum),
            "fminimum" => Self::Builtin(Builtin::Minimum),
            "fmaximum" => Self::Builtin(Builtin::Maximum),
            step => Opcode::from_name(step).map(Self::Opcode).or(Builtin::from_name(step).map(Self::Builtin))?,
        })
    }

    /// The result, of sort `to`, for operands of which the first has sort `from`.
    ///
    /// The flags `reassoc`, `arcp`, `contract` and `afn` license rewrites, and do not change a value.
    #[inline]
    pub fn apply<B: Bits>(
        self,
        flags: &impl FlagSet<B>,
        operands: &[Scalar<B>],
        (from, to): (Sort, Sort),
        effects: &mut impl Effects<B>,
    ) -> Scalar<B> {
        let result = match (self, from) {
            (Self::Opcode(Opcode::Select), _) => return select(flags, operands, to, effects),
            (Self::Opcode(Opcode::Freeze), _) => return operands[0].freeze(effects),
            (Self::Opcode(Opcode::BitCast), _) => return operands[0].clone(),
            (Self::Opcode(opcode @ (Opcode::UiToFp | Opcode::SiToFp)), _) => {
                float::from_int(opcode, flags, &operands[0].bits, to.format(), effects)
            }
            (_, Sort::Float(format)) => float::apply(self, flags, operands, format, to, effects),
            (Self::Opcode(opcode), _) if opcode.class() == OpClass::IntBinary => {
                integer::binary(opcode, flags, &operands[0], &operands[1], effects)
            }
            (Self::Opcode(opcode), _) => integer::cast(opcode, flags, &operands[0].bits, to.width()),
            (Self::Compare(predicate), _) => integer::compare(predicate, flags, &operands[0].bits, &operands[1].bits),
            (Self::Builtin(builtin), _) => integer::builtin(builtin, operands, to.width()),
        };
        operands.iter().fold(result, |result, operand| result.poison_if(&operand.poison))
    }
}

impl<B: Bits> Scalar<B> {
    fn freeze(&self, effects: &mut impl Effects<B>) -> Self {
        if self.poison.is_false() {
            return self.clone();
        }
        Self::new(self.poison.select(&effects.choose(self.bits.width()), &self.bits))
    }

    /// Applies a `range` attribute that reaches from `first` up to and including `last`.
    #[must_use]
    pub fn within(self, first: &B, last: &B) -> Self {
        let is_outside = last.sub(first).ult(&self.bits.sub(first));
        self.poison_if(&is_outside)
    }

    /// Applies the fast-math flags of a `select`, a `phi` or a call, which speak of the result alone.
    #[must_use]
    pub fn with_fast_math(self, flags: &impl FlagSet<B>, sort: Sort, effects: &mut impl Effects<B>) -> Self {
        match sort {
            Sort::Float(format) => float::relax(flags, &self.bits, format, effects).poison_if(&self.poison),
            Sort::Int(_) => self,
        }
    }
}

fn select<B: Bits>(
    flags: &impl FlagSet<B>,
    operands: &[Scalar<B>],
    sort: Sort,
    effects: &mut impl Effects<B>,
) -> Scalar<B> {
    let chosen = Scalar::select(&operands[0].bits, &operands[1], &operands[2]);
    chosen.poison_if(&operands[0].poison).with_fast_math(flags, sort, effects)
}
