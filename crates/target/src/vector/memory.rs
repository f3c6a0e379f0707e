//! The costs of moving lanes: between registers, and to and from memory.

use sloyd_ir::{POISON_LANE, Type};

use super::table::*;
use super::{Isa, VectorUnit};

/// Testing one bit of a mask, and a branch that is hard to predict.
const LANE_TEST: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    /// One scalar to all lanes.
    Broadcast,
    Reverse,
    /// Each lane from the same lane of one of two vectors.
    Blend,
    /// The last lanes of one vector, and then the first of another.
    Splice,
}

impl VectorUnit {
    /// What a load waits when it needs the bytes of two recent stores, or more than those of one.
    pub const FAILED_FORWARDING_COST: u32 = 30;

    pub fn shuffle_cost(&self, shuffle: Shuffle, element: Type, lanes: u32) -> u32 {
        let is_narrow = self.lane_bits(element) < 32;
        let parts = self.parts(element, lanes);
        let crossing = u32::from(self.crosses_halves(element, lanes) && self.isa != Isa::Avx512);
        match shuffle {
            Shuffle::Broadcast => 1 + u32::from(!element.is_float()),
            Shuffle::Reverse if self.isa == Isa::Neon => 2 * parts,
            Shuffle::Reverse => self.permute_cost(element, lanes).min(7) * parts,
            Shuffle::Blend if self.has_byte_shuffle() || self.lane_bits(element) == 64 => parts,
            Shuffle::Blend => (2 + u32::from(is_narrow)) * parts,
            Shuffle::Splice if self.has_byte_shuffle() => (1 + crossing) * parts,
            Shuffle::Splice => (2 + u32::from(is_narrow)) * parts,
        }
    }

    /// That of any order of the lanes of one register.
    fn permute_cost(&self, element: Type, lanes: u32) -> u32 {
        let in_one = lanes.min(self.lanes_per_register(element));
        match self.lane_bits(element) {
            8 if !self.has_byte_shuffle() => in_one.max(4) - 2,
            16 if !self.has_byte_shuffle() => in_one / 2,
            bits => 1 + u32::from(bits < 32 && self.crosses_halves(element, lanes) && self.isa != Isa::Avx512),
        }
    }

    /// That of any shuffle of vectors with `count` lanes: each register of the result is put together from its sources.
    pub fn mask_cost(&self, element: Type, mask: &[u32], count: u32) -> u32 {
        // A vector of an odd length is lengthened lane by lane.
        if !count.is_power_of_two() && mask.len() as u32 > count && !(mask.len() as u32).is_multiple_of(count) {
            return self.unpack_cost(element, count) + self.pack_cost(element, mask.len() as u32);
        }
        let in_one = self.lanes_per_register(element);
        let mut total = 0;
        for part in mask.chunks(in_one as usize) {
            // Each register that it draws on, and whether any lane of that has to move.
            let mut sources: Vec<((u32, u32), bool)> = Vec::new();
            for (at, &lane) in (0..).zip(part).filter(|&(_, &lane)| lane != POISON_LANE) {
                let register = (lane / count, lane % count / in_one);
                let moves = lane % count % in_one != at;
                match sources.iter_mut().find(|source| source.0 == register) {
                    Some(source) => source.1 |= moves,
                    None => sources.push((register, moves)),
                }
            }
            let lanes = (part.len() as u32).max(count.min(in_one));
            let moved = sources.iter().filter(|source| source.1).count() as u32;
            let merges = (sources.len() as u32).saturating_sub(1);
            // Wide lanes have shuffles that take two registers.
            total += match self.lane_bits(element) {
                32.. if merges > 0 => merges + u32::from(moved > 1 && lanes > 2),
                _ => moved * self.permute_cost(element, lanes) + merges,
            };
        }
        total
    }

    /// That of having one lane as a scalar.
    pub fn extract_cost(&self, element: Type, lane: u32) -> u32 {
        let bit = lane % self.lanes_per_register(element) * self.lane_bits(element);
        let upper_half = u32::from(bit >= 128 && bit.is_multiple_of(128));
        match (element.is_float(), bit % 128) {
            (true, 0) => upper_half,
            (true, _) => 1,
            (false, 0) => 1 + upper_half,
            (false, _) => self.entry(EXTRACT, element).unwrap_or(1),
        }
    }

    /// That of putting a scalar into one lane.
    pub fn insert_cost(&self, element: Type, lane: u32) -> u32 {
        if element.is_float() {
            return self.extract_cost(element, lane);
        }
        let bit = lane % self.lanes_per_register(element) * self.lane_bits(element);
        self.entry(INSERT, element).unwrap_or(1) + u32::from(bit >= 128 && bit.is_multiple_of(128))
    }

    /// That of having all lanes as scalars.
    pub fn unpack_cost(&self, element: Type, lanes: u32) -> u32 {
        (0..lanes).map(|lane| self.extract_cost(element, lane)).sum()
    }

    /// That of making a vector of scalars.
    pub fn pack_cost(&self, element: Type, lanes: u32) -> u32 {
        (0..lanes).map(|lane| self.insert_cost(element, lane)).sum()
    }

    /// That of a load or a store of consecutive lanes.
    pub fn access_cost(&self, element: Type, lanes: u32) -> u32 {
        // Less than a word comes by way of an integer register.
        self.parts(element, lanes) + u32::from(lanes > 1 && lanes * self.lane_bits(element) < 32)
    }

    /// That of `llvm.masked.load` or `llvm.masked.store`.
    pub fn masked_access_cost(&self, is_store: bool, element: Type, lanes: u32) -> u32 {
        match self.entry(if is_store { MASKED_STORE } else { MASKED_LOAD }, element) {
            Some(cost) => cost * self.parts(element, lanes),
            None => self.branching_access_cost(is_store, element, lanes),
        }
    }

    /// That of `llvm.masked.gather` or `llvm.masked.scatter`.
    pub fn gather_cost(&self, is_store: bool, element: Type, lanes: u32) -> u32 {
        match self.entry(if is_store { SCATTER } else { GATHER }, element) {
            Some(each) if lanes >= 4 => each * lanes,
            _ => self.branching_access_cost(is_store, element, lanes) + self.unpack_cost(Type::ptr(0), lanes),
        }
    }

    fn branching_access_cost(&self, is_store: bool, element: Type, lanes: u32) -> u32 {
        let moves = if is_store { self.unpack_cost(element, lanes) } else { self.pack_cost(element, lanes) };
        1 + lanes * (LANE_TEST + 1) + moves
    }

    /// That of accessing `lanes` records of `factor` fields at once, and of the shuffles for `members` of the fields.
    pub fn interleaved_cost(&self, is_store: bool, element: Type, lanes: u32, factor: u32, members: u32) -> u32 {
        let memory = self.access_cost(element, lanes * factor);
        let parts = self.parts(element, lanes);
        let in_one = lanes.min(self.lanes_per_register(element));
        let is_narrow = self.lane_bits(element) < 32;
        // How many registers the lanes of one register come from.
        let sources = self.parts(element, in_one * factor).min(in_one);
        let each = match factor {
            2..=4 if self.isa == Isa::Neon && lanes * self.lane_bits(element) >= 64 => return memory + factor * parts,
            2 | 4 | 8 if is_store => factor.ilog2(),
            2 | 4 | 8 if is_narrow => 2 * sources - 1 + u32::from(!self.has_byte_shuffle()) * factor.ilog2(),
            2 | 4 | 8 => (sources - 1).max(1),
            _ if is_narrow && !self.has_byte_shuffle() => 2 * in_one,
            _ if is_narrow => 2 * sources - 1,
            _ => sources + u32::from(sources > 2 && !self.has_byte_shuffle()),
        };
        let crossing =
            if self.crosses_halves(element, lanes) && self.isa != Isa::Avx512 { each.div_ceil(2) } else { 0 };
        memory + members * parts * (each + crossing)
    }
}
