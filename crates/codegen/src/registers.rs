//! Registers, virtual and physical, and what an instruction asks of them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegClass {
    Int,
    Float,
}

/// A physical register. Each class has at most 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PReg(u8);

impl PReg {
    pub const COUNT: usize = 64;

    pub const fn new(number: usize, class: RegClass) -> Self {
        Self(class as u8 * 32 + number as u8)
    }

    /// Its number within its class, as instructions have it.
    pub const fn number(self) -> usize {
        self.0 as usize % 32
    }

    pub const fn class(self) -> RegClass {
        if self.0 < 32 { RegClass::Int } else { RegClass::Float }
    }

    /// Below [`Self::COUNT`].
    pub const fn index(self) -> usize {
        self.0 as usize % Self::COUNT
    }
}

/// A virtual register, which has one definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VReg(u32);

impl VReg {
    pub const INVALID: Self = Self(u32::MAX);

    pub const fn new(index: usize, class: RegClass) -> Self {
        Self((index as u32) << 1 | class as u32)
    }

    pub const fn index(self) -> usize {
        self.0 as usize >> 1
    }

    pub const fn class(self) -> RegClass {
        if self.0 & 1 == 0 { RegClass::Int } else { RegClass::Float }
    }
}

/// A set of physical registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(u64);

impl RegSet {
    pub const EMPTY: Self = Self(0);

    pub const fn of(registers: &[PReg]) -> Self {
        let (mut set, mut index) = (Self::EMPTY, 0);
        while index < registers.len() {
            set = set.with(registers[index]);
            index += 1;
        }
        set
    }

    /// The first `count` of a class.
    pub const fn of_class(class: RegClass, count: u32) -> Self {
        Self(((1 << count) - 1) << (class as usize * 32))
    }

    pub const fn contains(self, register: PReg) -> bool {
        self.0 >> register.0 & 1 != 0
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub const fn with(self, register: PReg) -> Self {
        Self(self.0 | 1 << register.0)
    }

    pub const fn without(self, register: PReg) -> Self {
        Self(self.0 & !(1 << register.0))
    }

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub const fn difference(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub const fn in_class(self, class: RegClass) -> Self {
        self.intersection(Self::of_class(class, 32))
    }

    pub const fn first(self) -> Option<PReg> {
        if self.0 == 0 { None } else { Some(PReg(self.0.trailing_zeros() as u8)) }
    }

    pub const fn last(self) -> Option<PReg> {
        if self.0 == 0 { None } else { Some(PReg(self.0.ilog2() as u8)) }
    }

    pub fn iter(mut self) -> impl Iterator<Item = PReg> {
        std::iter::from_fn(move || {
            let first = self.first()?;
            self.0 &= self.0 - 1;
            Some(first)
        })
    }
}

/// Where an operand must be. An instruction reads all its operands before it writes any result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    Register,
    /// For a use: a register or a spill slot. An instruction has at most one such.
    Any,
    Fixed(PReg),
    /// For a result: the register of the next operand.
    Tied,
    /// The same, and the two operands after the result may change places.
    TiedToEither,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub reg: VReg,
    pub constraint: Constraint,
    pub is_def: bool,
}

impl Operand {
    pub const fn read(reg: VReg, constraint: Constraint) -> Self {
        Self { reg, constraint, is_def: false }
    }

    pub const fn written(reg: VReg, constraint: Constraint) -> Self {
        Self { reg, constraint, is_def: true }
    }

    pub const fn fixed(self) -> Option<PReg> {
        if let Constraint::Fixed(register) = self.constraint { Some(register) } else { None }
    }

    pub const fn is_tied(self) -> bool {
        matches!(self.constraint, Constraint::Tied | Constraint::TiedToEither)
    }
}
