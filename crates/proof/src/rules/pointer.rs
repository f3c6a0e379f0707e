//! Pointers in rules that have a `getelementptr`.
//!
//! A pointer is its address and its provenance: the bounds of its object, and a bit that tells two objects with the same
//! bounds apart. A result must equal the pattern in all of that, while a comparison sees the address alone.
//! A data layout may give addresses up to twice the bits of an index. No step changes those *upper* bits.

use sloyd_ir::Flags;
use sloyd_semantics::{Bits, FlagSet, Scalar};

use crate::term::Term;

/// The size of a pointer whose indices have this many bits. From the low end: address, start, end, upper bits, identity.
pub const fn width(address: u32) -> u32 {
    4 * address + 1
}

/// The address, the start and the end of the object, and the upper bits.
pub fn parts(pointer: &Term) -> [Term; 4] {
    let address = pointer.width() / 4;
    [0, 1, 2, 3].map(|part| pointer.extract(part * address, address))
}

/// What a comparison sees, in twice the bits of an index. Extending the sign keeps both orders.
pub fn address(pointer: &Scalar<Term>) -> Scalar<Term> {
    let [low, _, _, upper] = parts(&pointer.bits);
    let bits = Term::variable("has upper bits", 1).select(&upper.concat(&low), &low.sext(2 * low.width()));
    Scalar { bits, poison: pointer.poison.clone() }
}

/// Nothing is assumed of its provenance, as some functions and address spaces have an object there.
pub fn null(address: u32) -> Term {
    let (zero, bounds) = (Term::number(address, 0), Term::variable("bounds of null", 2 * address));
    Term::variable("identity of null", 1).concat(&zero).concat(&bounds).concat(&zero)
}

/// The size of the type that all the steps of a rule go over. The matcher takes none that reads as negative.
pub fn stride(address: u32) -> Term {
    Term::variable("stride", address).and(&Term::number(address, -1).lshr(&Term::number(address, 1)))
}

pub fn step(base: &Scalar<Term>, index: &Scalar<Term>, flags: &impl FlagSet<Term>) -> Scalar<Term> {
    let bits = index.bits.width();
    let [from, start, end, _] = parts(&base.bits);
    let offset = index.bits.mul(&stride(bits));
    let to = from.add(&offset);
    let wraps_unsigned = index.bits.mul_overflows(&stride(bits), false).or(&from.add_overflows(&offset, false));
    // An unsigned address plus a signed offset.
    let goes_wrong_way = to.ult(&from).xor(&offset.is_negative());
    let wraps_signed = index.bits.mul_overflows(&stride(bits), true).or(&goes_wrong_way);
    let is_inside = |address: &Term| start.ule(address).and(&address.ule(&end));
    let leaves_object = index.bits.is_zero().not().and(&is_inside(&from).and(&is_inside(&to)).not());
    let poison = Term::any([
        base.poison.clone(),
        index.poison.clone(),
        flags.has(Flags::NUW).and(&wraps_unsigned),
        flags.has(Flags::NUSW).and(&wraps_signed),
        flags.has(Flags::INBOUNDS).and(&leaves_object),
    ]);
    Scalar { bits: base.bits.extract(bits, width(bits) - bits).concat(&to), poison }
}
