//! What is known of a value while the solver runs. It only ever rises, from nothing to anything.

use sloyd_ir::{Const, Context, Type};

use crate::Range;

/// A range that keeps growing, as a counter's does, is given up after this many steps.
const MAX_WIDENINGS: u8 = 8;

#[derive(Clone, Default, PartialEq)]
pub enum State {
    /// No run gives it a value, so far.
    #[default]
    Nothing,
    /// Undef or poison, which may be taken for whatever else it turns out to be.
    Undefined,
    Constant(Const),
    /// Of a scalar integer; and how often it has grown.
    Range(Range, u8),
    Anything,
}

impl State {
    pub fn of(cx: &Context, constant: Const) -> Self {
        if cx.is_undef_or_poison(constant) { Self::Undefined } else { Self::Constant(constant) }
    }

    pub fn within(cx: &Context, range: Range) -> Self {
        match range.as_single() {
            Some(number) => Self::Constant(cx.int(number.clone())),
            None if range.is_full() => Self::Anything,
            None => Self::Range(range, 0),
        }
    }

    pub fn constant(&self, cx: &Context, ty: Type) -> Option<Const> {
        match *self {
            Self::Constant(constant) => Some(constant),
            Self::Undefined => Some(cx.undef(ty)),
            _ => None,
        }
    }

    pub fn range(&self, cx: &Context) -> Option<Range> {
        match self {
            &Self::Constant(constant) => cx.as_int(constant).map(Range::single),
            Self::Range(range, _) => Some(range.clone()),
            _ => None,
        }
    }

    /// What is known of a value that may be either.
    pub fn joined(&self, cx: &Context, other: &Self) -> Self {
        match (self, other) {
            (known, Self::Nothing) | (Self::Nothing, known) | (known, Self::Undefined) | (Self::Undefined, known) => {
                known.clone()
            }
            _ if self == other => self.clone(),
            _ => self.range(cx).zip(other.range(cx)).map_or(Self::Anything, |(a, b)| Self::within(cx, a.union(&b))),
        }
    }

    /// Lets it be `other` too, and says whether that is news.
    pub fn raise(&mut self, cx: &Context, other: &Self) -> bool {
        if matches!(self, Self::Nothing) {
            self.clone_from(other);
            return !matches!(other, Self::Nothing);
        }
        let raised = match (self.joined(cx, other), &*self) {
            (Self::Range(new, _), Self::Range(old, _)) if new == *old => return false,
            (Self::Range(..), Self::Range(_, MAX_WIDENINGS..)) => Self::Anything,
            (Self::Range(new, _), Self::Range(_, steps)) => Self::Range(new, steps + 1),
            (joined, _) => joined,
        };
        std::mem::replace(self, raised) != *self
    }
}
