//! The lattice of the solver. A value only ever rises in it:
//!
//! ```text
//! Unknown  <  Undef  <  Constant  <  Range  <  Overdefined
//! ```

use sloyd_ir::{Const, Context, Type};

use crate::Range;
use crate::value_ranges::constant_range;

/// A range that keeps growing, as a counter's does, is given up after this many steps.
const MAX_WIDENINGS: u8 = 8;

#[derive(Clone, Default, PartialEq)]
pub enum Lattice {
    /// No run gives it a value, so far.
    #[default]
    Unknown,
    /// Undef or poison, which may be taken for whatever else it turns out to be.
    Undef,
    Constant(Const),
    /// Of an integer, or of all the lanes of a vector; and how often it has grown. Few values have one, so it is boxed.
    Range(Box<Range>, u8),
    Overdefined,
}

impl Lattice {
    pub fn of(cx: &Context, constant: Const) -> Self {
        if cx.is_undef_or_poison(constant) { Self::Undef } else { Self::Constant(constant) }
    }

    /// For a value of type `ty` in this range, or in any.
    pub fn within(cx: &Context, ty: Type, range: Option<Range>) -> Self {
        let Some(range) = range else { return Self::Overdefined };
        match range.as_single() {
            Some(number) if ty.is_int() => Self::Constant(cx.int(number.clone())),
            Some(number) => Self::Constant(cx.splat(ty, cx.int(number.clone()))),
            None if range.is_full() => Self::Overdefined,
            None => Self::Range(Box::new(range), 0),
        }
    }

    #[inline]
    pub fn constant(&self, cx: &Context, ty: Type) -> Option<Const> {
        match *self {
            Self::Constant(constant) => Some(constant),
            Self::Undef => Some(cx.undef(ty)),
            _ => None,
        }
    }

    #[inline]
    pub fn range(&self, cx: &Context) -> Option<Range> {
        match self {
            &Self::Constant(constant) => constant_range(cx, constant),
            Self::Range(range, _) => Some(Range::clone(range)),
            _ => None,
        }
    }

    /// What is known of a value that may be either.
    pub fn joined(&self, cx: &Context, other: &Self) -> Self {
        match (self, other) {
            (Self::Overdefined, _) | (_, Self::Overdefined) => Self::Overdefined,
            (known, Self::Unknown) | (Self::Unknown, known) | (known, Self::Undef) | (Self::Undef, known) => {
                known.clone()
            }
            _ if self == other => self.clone(),
            _ => match self.range(cx).zip(other.range(cx)).map(|(a, b)| a.union(&b)) {
                Some(union) if !union.is_full() => Self::Range(Box::new(union), 0),
                _ => Self::Overdefined,
            },
        }
    }

    /// Lets it be `other` too, and says whether that is news.
    pub fn raise(&mut self, cx: &Context, other: &Self) -> bool {
        self.raise_at_most(cx, other, MAX_WIDENINGS.into())
    }

    /// Like [`Self::raise`], for a range that is to be given up sooner.
    pub(super) fn raise_at_most(&mut self, cx: &Context, other: &Self, widenings: usize) -> bool {
        if matches!(self, Self::Unknown) {
            *self = if let Self::Range(range, _) = other { Self::Range(range.clone(), 0) } else { other.clone() };
            return !matches!(other, Self::Unknown);
        }
        let raised = match (self.joined(cx, other), &*self) {
            (Self::Range(new, _), Self::Range(old, _)) if new == *old => return false,
            (Self::Range(..), &Self::Range(_, steps)) if steps >= MAX_WIDENINGS || usize::from(steps) >= widenings => {
                Self::Overdefined
            }
            (Self::Range(new, _), Self::Range(_, steps)) => Self::Range(new, steps + 1),
            (joined, _) => joined,
        };
        std::mem::replace(self, raised) != *self
    }
}
