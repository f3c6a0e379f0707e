//! `strlen`, `memcmp` and `bcmp`.
//!
//! They are followed byte by byte as far as that is known to go, or else for the first few. What lies beyond is an
//! uninterpreted function of the pointers and of the version of memory, which may serve a proof but no counterexample.

use sloyd_ir::{Align, Call};
use sloyd_semantics::Bits;

use super::access::AccessRecord;
use super::compute::Operand;
use super::lane::Lane;
use super::memory::Pointer;
use super::{Forbids, Machine, Modelled};
use crate::term::Term;

/// The most bytes that are followed where their number is known, and where it is not.
const MOST_KNOWN: u64 = 128;
const MOST_UNKNOWN: u64 = 8;

impl Machine<'_, '_> {
    /// What the rest of the bytes at these pointers depends on, where `condition` says that it matters.
    fn rest_of(&mut self, condition: &Term, pointers: &[Pointer]) -> Vec<Term> {
        let is_private =
            |pointer: &Pointer| self.out.memory.object(&pointer.block).is_some_and(|object| object.is_private);
        // The version of memory ignores what no call can see.
        let forbids = if pointers.iter().any(is_private) { Forbids::Both } else { Forbids::Refutation };
        self.caveat(condition, forbids, "a long string is not modelled");
        let places = pointers.iter().flat_map(|pointer| [pointer.block.clone(), pointer.address.clone()]);
        places.chain([self.path.version.clone()]).collect()
    }

    /// Only the sign of the result is fixed, or unless `is_ordered` whether it is zero. It may read all the bytes at once,
    /// so one that is poison counts even after the first difference.
    pub(super) fn memcmp(&mut self, call: &Call<'_>, arguments: &[Operand], is_ordered: bool) -> Modelled<Lane> {
        let length = self.well_defined_if(&Term::truth(true), &arguments[2].1[0]).bits;
        let count =
            length.known().map(|count| count.low_u64()).filter(|&count| count <= MOST_KNOWN).unwrap_or(MOST_UNKNOWN);
        let (mut pointers, mut sides) = (Vec::new(), Vec::new());
        for argument in &arguments[..2] {
            let (pointer, _) = self.byte_range(call, argument, &length, false)?;
            let bytes = self.read(&pointer, count)?;
            sides.push(self.out.chooser.pin(&bytes));
            pointers.push(pointer);
        }
        let magnitude = self.out.chooser.choose("memcmp", 31);
        let any_sign = self.out.chooser.choose("memcmp", 1);
        let unequal = |is_less: &Term| {
            let negative = if is_ordered { is_less } else { &any_sign };
            let rest = negative.not().and(&magnitude.is_zero()).select(&magnitude.like(1), &magnitude);
            Lane::number(negative.concat(&rest))
        };
        let zero = Lane::number(Term::number(32, 0));
        let has_byte = |index: u64| length.like(index as i64).ult(&length);

        let (mut result, mut poison) = (zero.clone(), Term::truth(false));
        if !has_byte(count).is_false() {
            let key = [self.rest_of(&has_byte(count), &pointers), vec![length.clone()]].concat();
            let rest = |what: &str| has_byte(count).and(&Term::function(what, 1, &key.iter().collect::<Vec<_>>()));
            let differs = pointers[0].address.differs(&pointers[1].address).and(&rest("the rest differs"));
            result = Lane::select(&differs, &unequal(&rest("the rest is less")), &zero);
            poison = rest("the rest is poison");
        }
        for index in (0..count).rev() {
            let [a, b] = [&sides[0][index as usize], &sides[1][index as usize]];
            let from_here = Lane::select(&a.bits.equals(&b.bits), &result, &unequal(&a.bits.ult(&b.bits)));
            result = Lane::select(&has_byte(index), &from_here, &zero);
            poison = poison.or(&has_byte(index).and(&a.poison.or(&b.poison)));
        }
        Ok(result.poison_if(&poison))
    }

    pub(super) fn strlen(&mut self, call: &Call<'_>, argument: &Operand) -> Modelled<Lane> {
        let one = self.pointer(&argument.1[0], argument.0)?.address.like(1);
        let (start, _) = self.byte_range(call, argument, &one, false)?;
        let (mut length, mut goes_on) = (one.like(0), Term::truth(true));
        let (mut count, mut unknown) = (0, 0);
        while count < MOST_KNOWN && unknown < MOST_UNKNOWN && !goes_on.is_false() {
            let pointer = start.offset(count);
            let byte = self.read(&pointer, 1)?.remove(0);
            let access = AccessRecord { condition: goes_on.clone(), pointer, length: one.clone(), writes: false };
            self.check_access(access, Align::ONE);
            let byte = self.out.chooser.use_again(&[byte]).remove(0);
            let byte = self.well_defined_if(&goes_on, &byte).bits;
            count += 1;
            unknown += u64::from(byte.known().is_none());
            goes_on = goes_on.and(&byte.is_zero().not());
            length = goes_on.select(&one.like(count as i64), &length);
        }
        if goes_on.is_false() {
            return Ok(Lane::number(length));
        }
        let key = self.rest_of(&goes_on, &[start]);
        let key: Vec<_> = key.iter().collect();
        self.undefined_if(&goes_on.and(&Term::function("the string has no end", 1, &key)));
        let whole = Term::function("length of the string", one.width(), &key);
        Ok(Lane::number(goes_on.and(&length.ult(&whole)).select(&whole, &length)))
    }
}
