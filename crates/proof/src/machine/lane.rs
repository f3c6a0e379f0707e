//! One lane of a value, or one byte of memory.

use sloyd_semantics::{Bits, Scalar};

use super::chooser::is_wholly_undef;
use crate::term::Term;

pub const BLOCK_BITS: u32 = 10;
pub const ORIGIN_BITS: u32 = 8;

/// The numbers of blocks. A block is one allocated object.
pub mod block {
    /// Of an integer, and of a pointer made from one: it is not known which object it may reach.
    pub const NONE: u32 = 0;
    pub const NULL: u32 = 1;
    /// From here to `LOCAL`, objects that exist outside the function. Globals come first.
    pub const OUTER: u32 = 0x100;
    /// From here on, objects that the function allocates.
    pub const LOCAL: u32 = 0x200;
    pub const END: u32 = 0x400;
}

/// The origin of a pointer that is based on no parameter. Those of parameters follow it.
pub const NO_ORIGIN: u32 = 0;
/// The origin of a pointer that an unknown function gave, which may or may not be based on an argument.
pub const UNKNOWN_ORIGIN: u32 = 255;

/// A number, or a pointer: its address in `bits`, with its provenance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lane {
    pub bits: Term,
    pub poison: Term,
    pub block: Term,
    /// The innermost parameter that it is based on, for the sake of that parameter's attributes.
    pub origin: Term,
}

pub fn block_number(number: u32) -> Term {
    Term::number(BLOCK_BITS, number.into())
}

pub fn origin_number(number: u32) -> Term {
    Term::number(ORIGIN_BITS, number.into())
}

pub fn is_local(block: &Term) -> Term {
    block.is_negative()
}

/// A condition that is certainly a failure, and one that is a failure only by this model's idea of provenance.
#[derive(Clone, Debug)]
pub struct Mismatch {
    pub certain: Term,
    pub doubtful: Term,
}

impl Mismatch {
    pub fn certain(certain: Term) -> Self {
        Self { certain, doubtful: Term::truth(false) }
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(Self::certain(Term::truth(false)), |all, part| Self {
            certain: all.certain.or(&part.certain),
            doubtful: all.doubtful.or(&part.doubtful),
        })
    }

    pub fn when(&self, condition: &Term) -> Self {
        Self { certain: condition.and(&self.certain), doubtful: condition.and(&self.doubtful) }
    }

    pub fn either(&self) -> Term {
        self.certain.or(&self.doubtful)
    }
}

impl Lane {
    pub fn number(bits: Term) -> Self {
        Scalar::new(bits).into()
    }

    pub fn poison(width: u32) -> Self {
        Scalar::poison(width).into()
    }

    pub fn pointer(address: Term, block: u32) -> Self {
        Self { block: block_number(block), ..Self::number(address) }
    }

    pub fn scalar(&self) -> Scalar<Term> {
        Scalar { bits: self.bits.clone(), poison: self.poison.clone() }
    }

    /// With the same poison and provenance.
    pub fn with_bits(&self, bits: Term) -> Self {
        Self { bits, ..self.clone() }
    }

    pub fn poison_if(self, condition: &Term) -> Self {
        Self { poison: self.poison.or(condition), ..self }
    }

    pub fn select(condition: &Term, if_true: &Self, if_false: &Self) -> Self {
        let [bits, poison, block, origin] =
            [0, 1, 2, 3].map(|i| condition.select(if_true.terms()[i], if_false.terms()[i]));
        Self { bits, poison, block, origin }
    }

    pub fn terms(&self) -> [&Term; 4] {
        [&self.bits, &self.poison, &self.block, &self.origin]
    }

    pub fn has_undef(&self) -> bool {
        self.terms().into_iter().any(Term::has_undef)
    }

    pub fn is_in(&self, block: u32) -> Term {
        self.block.equals(&block_number(block))
    }

    pub fn replace_undefs(lanes: &[Self], replace: impl FnMut(&Term) -> Term) -> Vec<Self> {
        if !lanes.iter().any(Self::has_undef) {
            return lanes.to_vec();
        }
        let terms = Term::replace_undefs(&lanes.iter().flat_map(Self::terms).collect::<Vec<_>>(), replace);
        let lane = |[bits, poison, block, origin]: [Term; 4]| Self { bits, poison, block, origin };
        terms.as_chunks().0.iter().cloned().map(lane).collect()
    }

    /// The one value of a lane that is known not to be undef.
    pub fn settled(&self) -> Self {
        Self::replace_undefs(std::slice::from_ref(self), |undef| undef.like(0)).remove(0)
    }

    /// Whether `target` is poison where this is not.
    pub fn is_less_poisonous(&self, target: &Self) -> Term {
        self.poison.not().and(&target.poison)
    }

    /// Whether `target`, poison aside, is a value that this is not. `is_byte` says that they are bytes of memory.
    pub fn differs(&self, target: &Self, is_byte: bool) -> Mismatch {
        let matters = self.poison.not().and(&is_wholly_undef(&self.bits).not());
        // A pointer with no provenance may gain some, and so may the bytes of an integer. Null is null whatever it was
        // derived from.
        let may_gain = if is_byte { self.is_in(block::NONE) } else { self.bits.is_zero() };
        let other_block = self.block.differs(&target.block).and_then(|| self.is_in(block::NULL).or(&may_gain).not());
        let is_unknown = self.is_in(block::NONE).or(&target.is_in(block::NONE));
        let certain = self.bits.differs(&target.bits).or(&other_block.and(&is_unknown.not()));
        Mismatch { certain, doubtful: other_block }.when(&matters)
    }

    /// Whether `target` fails to refine this in any way.
    pub fn mismatch(&self, target: &Self, is_byte: bool) -> Mismatch {
        Mismatch::any([Mismatch::certain(self.is_less_poisonous(target)), self.differs(target, is_byte)])
    }
}

impl From<Scalar<Term>> for Lane {
    fn from(Scalar { bits, poison }: Scalar<Term>) -> Self {
        Self { bits, poison, block: block_number(block::NONE), origin: origin_number(NO_ORIGIN) }
    }
}
