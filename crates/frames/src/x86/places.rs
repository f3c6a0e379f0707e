//! Places that hold a 64-bit value, and sets of them.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

use iced_x86::Register;

/// A general register, by its number in instruction encodings; or, from [`REGISTERS`] up, a slot of the frame.
pub type Place = usize;

pub const REGISTERS: usize = 16;
pub const MAX_SLOTS: usize = 40;

pub const RAX: Place = 0;
pub const RCX: Place = 1;
pub const RDX: Place = 2;
pub const RBX: Place = 3;
pub const RSP: Place = 4;
pub const RBP: Place = 5;
pub const RSI: Place = 6;
pub const RDI: Place = 7;
pub const R10: Place = 10;
pub const R11: Place = 11;

pub const CALLEE_SAVED: Places = Places::of(&[RBX, RBP, 12, 13, 14, 15]);
pub const SCRATCH: Places = Places::of(&[RAX, RCX, RDX, RSI, RDI, 8, 9, R10, R11]);
/// Every register that holds data: all but rsp.
pub const GENERAL: Places = Places(CALLEE_SAVED.0 | SCRATCH.0);
/// With the count of vector arguments in rax, and the static chain in r10.
pub const ARGUMENTS: Places = Places::of(&[RDI, RSI, RDX, RCX, 8, 9, RAX, R10]);
/// LLVM returns a third value in rcx.
pub const RESULTS: Places = Places::of(&[RAX, RDX, RCX]);

/// The general register of which `register` is all or part.
pub fn place_of(register: Register) -> Option<Place> {
    register.is_gpr().then(|| register.full_register().number())
}

pub fn register_at(place: Place) -> Register {
    Register::RAX + place as u32
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Places(u64);

impl Places {
    pub const NONE: Self = Self(0);

    pub const fn one(place: Place) -> Self {
        Self(1 << place)
    }

    pub const fn of(places: &[Place]) -> Self {
        match places {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first | Self::of(rest).0),
        }
    }

    pub fn has(self, place: Place) -> bool {
        self.0 >> place & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn covers(self, other: Self) -> bool {
        (other - self).is_empty()
    }

    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn set(&mut self, place: Place, is_member: bool) {
        self.0 = self.0 & !(1 << place) | u64::from(is_member) << place;
    }

    pub fn first(self) -> Option<Place> {
        (!self.is_empty()).then(|| self.0.trailing_zeros() as Place)
    }

    pub fn iter(mut self) -> impl Iterator<Item = Place> {
        std::iter::from_fn(move || self.first().inspect(|&place| self.set(place, false)))
    }
}

impl FromIterator<Place> for Places {
    fn from_iter<I: IntoIterator<Item = Place>>(places: I) -> Self {
        places.into_iter().fold(Self::NONE, |set, place| set | Self::one(place))
    }
}

macro_rules! set_operator {
    ($Operator:ident $method:ident, $Assign:ident $assign:ident, $bits:expr) => {
        impl $Operator for Places {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self($bits(self.0, other.0))
            }
        }

        impl $Assign for Places {
            fn $assign(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    };
}

set_operator!(BitOr bitor, BitOrAssign bitor_assign, |left, right| left | right);
set_operator!(BitAnd bitand, BitAndAssign bitand_assign, |left, right| left & right);
set_operator!(Sub sub, SubAssign sub_assign, |left: u64, right: u64| left & !right);
