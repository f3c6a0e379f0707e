//! Shuffles of any number of vectors in any form. Each register of the result is gathered from those that hold its lanes,
//! by a tree of legal shuffles. Taking a part of a concatenation or of a splat makes none.

use sloyd_ir::{Opcode, POISON_LANE, Type};
use smallvec::SmallVec;

use crate::driver::Legalizer;
use crate::forms::Form;
use crate::value::{HighBits, Val, Vals};

/// For each lane of a result, the register and the lane that it comes from, unless it may be anything.
type Picks = SmallVec<[Option<(Val, u32)>; 16]>;

/// The registers that are picked from, in order, each once.
fn sources_of(picks: &[Option<(Val, u32)>]) -> Vals {
    let mut sources = Vals::new();
    for &(source, _) in picks.iter().flatten() {
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    sources
}

impl Legalizer<'_, '_> {
    /// The instruction. Even a poison lane of a mask must be 0 or -1, since `freeze` may make it a value.
    pub fn shuffle_vector(&self, sources: &[Val], mask: &[u32]) -> Val {
        if self.form(sources[0].ty) != Form::Mask {
            return self.shuffle(sources, mask);
        }
        let filler = mask.iter().copied().find(|&lane| lane != POISON_LANE).unwrap_or(0);
        let defined: Vec<u32> = mask.iter().map(|&lane| if lane == POISON_LANE { filler } else { lane }).collect();
        self.shuffle(sources, &defined)
    }

    /// `count` lanes from `start` on. Those beyond the vector's end are padding.
    pub fn subvector(&self, vector: Val, start: u32, count: u32) -> Val {
        let end = self.lane_count(vector.ty);
        let mask: SmallVec<[u32; 32]> =
            (start..start + count).map(|lane| if lane < end { lane } else { POISON_LANE }).collect();
        self.shuffle(&[vector], &mask)
    }

    /// The first `count` lanes of these vectors in a row.
    pub fn concatenate(&self, vectors: &[Val], count: u32) -> Val {
        self.shuffle(vectors, &(0..count).collect::<SmallVec<[u32; 32]>>())
    }

    pub fn insert_subvector(&self, vector: Val, part: Val, start: u32) -> Val {
        let (count, inserted) = (self.lane_count(vector.ty), start..start + self.lane_count(part.ty));
        let mask: Vec<u32> =
            (0..count).map(|lane| if inserted.contains(&lane) { count + lane - start } else { lane }).collect();
        self.shuffle(&[vector, self.subvector(part, 0, count)], &mask)
    }

    /// The lanes of `sources`, which have one type, are numbered in a row.
    pub fn shuffle(&self, sources: &[Val], mask: &[u32]) -> Val {
        let (from, count) = (sources[0].ty, self.lane_count(sources[0].ty));
        let ty = self.with_lanes(from, mask.len() as u32);
        if ty == from && (0..).zip(mask).all(|(index, &lane)| lane == index) {
            return sources[0];
        }
        let scalar = |&lane: &u32| match lane {
            POISON_LANE => self.poison(self.cx.scalar_type(ty)),
            _ => self.extract(sources[(lane / count) as usize], lane % count),
        };
        if sources.iter().all(|source| source.as_const().is_some()) {
            return self.constant_vector(mask.iter().filter_map(|lane| scalar(lane).as_const()).collect());
        }
        let holders: Vals = match self.form(from) {
            form if form == Form::Scalars || mask.len() == 1 => {
                return self.pack(&mask.iter().map(scalar).collect::<Vals>());
            }
            Form::Mask => {
                let bits = self.common_mask_bits(sources);
                sources.iter().map(|&source| self.mask_lanes(source, bits)).collect()
            }
            Form::Promoted(_) => sources.iter().map(|&source| self.promoted(source, HighBits::Any)).collect(),
            _ => return self.shuffle_registers(ty, sources, mask),
        };
        self.hold(ty, self.shuffle(&holders, mask), HighBits::Any)
    }

    fn shuffle_registers(&self, ty: Type, sources: &[Val], mask: &[u32]) -> Val {
        let (from, register) = (sources[0].ty, self.register_type(ty));
        let (count, each) = (self.lane_count(from), self.lane_count(self.register_type(from)));
        let lanes = self.lane_count(register) as usize;
        let pick = |&lane: &u32| {
            let source = *sources.get((lane / count) as usize).filter(|_| lane != POISON_LANE)?;
            let held = if each == count { source } else { self.part(source, lane % count / each) };
            (!self.is_undefined(held)).then_some((held, lane % count % each))
        };
        let (mut registers, mut previous) = (Vals::new(), Picks::new());
        for chunk in mask.chunks(lanes) {
            let mut picks: Picks = chunk.iter().map(pick).collect();
            // Padding must not keep a splat from being one.
            let padding = if picks.iter().all(|&pick| pick == picks[0]) { picks[0] } else { None };
            picks.resize(lanes, padding);
            registers.push(if picks == previous {
                registers[registers.len() - 1]
            } else {
                self.gather(register, &picks)
            });
            previous = picks;
        }
        self.join_registers(ty, &registers)
    }

    /// A legal vector of lanes from legal vectors of one type.
    fn gather(&self, ty: Type, picks: &[Option<(Val, u32)>]) -> Val {
        let sources = sources_of(picks);
        let half = picks.len() / 2;
        match *sources {
            [] => return self.poison(ty),
            _ if sources.iter().all(|source| source.as_const().is_some()) => {
                let padding = self.poison(self.cx.scalar_type(ty));
                let lane =
                    |pick: &Option<(Val, u32)>| pick.map_or(padding, |(source, lane)| self.extract(source, lane));
                return self.constant_vector(picks.iter().filter_map(|pick| lane(pick).as_const()).collect());
            }
            [only] => return self.permute(ty, only, picks),
            [first, second] => return self.emit_shuffle(ty, first, second, picks),
            _ => {}
        }
        if let Some(permuted) = self.blend_then_permute(ty, &sources, picks) {
            return permuted;
        }
        if let Some(transposed) = self.one_from_each(ty, &sources, picks) {
            return transposed;
        }
        let halves = [&picks[..half], &picks[half..]];
        if halves.iter().all(|half| sources_of(half).len() < sources.len()) {
            let parts = halves.map(|picks| self.gather(self.with_lanes(ty, half as u32), picks));
            return self.concatenate(&parts, picks.len() as u32);
        }
        // Each half of the sources puts its lanes in their places, and the two are blended.
        let early = &sources[..sources.len().div_ceil(2)];
        let parts = [true, false].map(|is_early| {
            let some: Picks =
                picks.iter().map(|pick| pick.filter(|(source, _)| early.contains(source) == is_early)).collect();
            self.gather(ty, &some)
        });
        let part_of = |source: Val| parts[usize::from(!early.contains(&source))];
        let blend: Picks =
            (0..).zip(picks).map(|(lane, pick)| pick.map(|(source, _)| (part_of(source), lane))).collect();
        self.gather(ty, &blend)
    }

    /// Four lanes from four registers. The same lane of two is found by interleaving them, which also serves for the lane beside
    /// it, so that a whole transposition takes eight shuffles.
    fn one_from_each(&self, ty: Type, sources: &[Val], picks: &[Option<(Val, u32)>]) -> Option<Val> {
        let &[Some(a), Some(b), Some(c), Some(d)] = picks else { return None };
        if sources.len() != 4 || sources[0].ty != ty || self.total_bits(ty) != 128 {
            return None;
        }
        let [(low, first), (high, second)] = [(a, b), (c, d)].map(|(left, right)| {
            if left.1 != right.1 {
                return (self.gather(ty, &[left, left, right, right].map(Some)), [0, 2]);
            }
            let (start, place) = (left.1 & 2, 2 * (left.1 & 1));
            let interleaved = [(left.0, start), (right.0, start), (left.0, start + 1), (right.0, start + 1)];
            (self.gather(ty, &interleaved.map(Some)), [place, place + 1])
        });
        Some(self.gather(ty, &[(low, first[0]), (low, first[1]), (high, second[0]), (high, second[1])].map(Some)))
    }

    /// Where no two picks are from the same place, as in taking every third lane, blends bring them into one register.
    /// That pays for the widest registers, which have cheap blends, and whose other shuffles of two sources are dear.
    fn blend_then_permute(&self, ty: Type, sources: &[Val], picks: &[Option<(Val, u32)>]) -> Option<Val> {
        if sources[0].ty != ty || self.total_bits(ty) <= 128 || self.bits(ty) < 32 {
            return None;
        }
        let mut in_place: Picks = SmallVec::from_elem(None, picks.len());
        for &(source, lane) in picks.iter().flatten() {
            if in_place[lane as usize].replace((source, lane)).is_some_and(|other| other.0 != source) {
                return None;
            }
        }
        let mut blended = sources[0];
        for &source in &sources[1..] {
            let keep = |pick: (Val, u32)| if pick.0 == source { pick } else { (blended, pick.1) };
            blended = self.gather(ty, &in_place.iter().map(|pick| pick.map(keep)).collect::<Picks>());
        }
        Some(self.gather(ty, &picks.iter().map(|pick| pick.map(|(_, lane)| (blended, lane))).collect::<Picks>()))
    }

    fn permute(&self, ty: Type, source: Val, picks: &[Option<(Val, u32)>]) -> Val {
        let is_in_place = (0..).zip(picks).all(|(index, pick)| pick.is_none_or(|(_, lane)| lane == index));
        let is_splat = source.as_whole().is_some_and(|value| self.is_splat(self.editor().function(), value));
        if source.ty == ty && (is_in_place || is_splat) {
            return source;
        }
        if is_splat {
            return self.emit_shuffle(ty, source, self.poison(source.ty), &vec![Some((source, 0)); picks.len()]);
        }
        if let Some([low, high]) = self.concatenated_halves(source) {
            let half = self.lane_count(low.ty);
            let inner = |(_, lane): (Val, u32)| if lane < half { (low, lane) } else { (high, lane - half) };
            let traced: Picks = picks.iter().map(|pick| pick.map(inner)).collect();
            if sources_of(&traced).len() == 1 {
                return self.gather(ty, &traced);
            }
        }
        self.emit_shuffle(ty, source, self.poison(source.ty), picks)
    }

    /// The two legal vectors that a shuffle puts in a row.
    fn concatenated_halves(&self, value: Val) -> Option<[Val; 2]> {
        let editor = self.editor();
        let function = editor.function();
        let shuffle = function.as_op(value.as_whole()?, Opcode::ShuffleVector)?;
        let (mask, ty) = (function.indices(shuffle), function.type_of(function.operand(shuffle, 0)));
        let is_in_order = (0..).zip(mask).all(|(index, &lane)| lane == index);
        let joins =
            is_in_order && mask.len() == 2 * self.lane_count(ty) as usize && self.is_legal_inst(function, shuffle);
        joins.then(|| [0, 1].map(|index| Val::new(ty, function.operand(shuffle, index))))
    }

    fn emit_shuffle(&self, ty: Type, first: Val, second: Val, picks: &[Option<(Val, u32)>]) -> Val {
        let count = self.lane_count(first.ty);
        let number = |(source, lane): (Val, u32)| if source == first { lane } else { count + lane };
        let mask: SmallVec<[u32; 32]> = picks.iter().map(|pick| pick.map_or(POISON_LANE, number)).collect();
        let (first, second) = (self.whole(first), self.whole(second));
        Val::new(ty, self.editor().shuffle(first, second, &mask))
    }
}
