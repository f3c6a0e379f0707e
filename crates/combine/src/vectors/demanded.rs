//! Demanded lanes: a bounded walk down the operands with the set of lanes that are read. The others become poison, and
//! what only filled them goes.

use sloyd_analysis::Inspect;
use sloyd_ir::{Const, Function, Inst, Intrinsic, Opcode, POISON_LANE, Value};
use smallvec::{SmallVec, smallvec};

use super::mask::{Shuffle, picked};
use super::{constant_lane, forbids_poison, lane_count};
use crate::combiner::{Combiner, Rewrite};

const MAX_DEPTH: usize = 10;

/// Whether each lane is in a set.
pub type LaneSet = SmallVec<[bool; 16]>;

/// For an instruction that gives a vector, all of which may be read.
pub fn all_lanes(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let all: LaneSet = smallvec![true; lane_count(combiner.function(), inst.into())? as usize];
    let version = combiner.version();
    let simpler = Demand { combiner, depth: MAX_DEPTH }.instruction(inst, &all).0;
    simpler.map(Rewrite::Replace).or((combiner.version() != version).then_some(Rewrite::Changed))
}

/// For an `extractelement`: its vector need only have the lanes that it and the vector's other users read.
pub fn extracted_lanes(combiner: &mut Combiner<'_, '_>, extract: Inst) -> Option<Rewrite> {
    const MAX_USERS: usize = 64;
    let function = combiner.function();
    let vector = combiner.operand(extract, 0);
    let inst = vector.as_inst()?;
    let count = lane_count(function, vector)?;
    let mut wanted: LaneSet = smallvec![false; count as usize];
    for (ordinal, user) in function.users(inst).enumerate() {
        match Shuffle::of(function, user.into()) {
            _ if ordinal == MAX_USERS => return None,
            Some(shuffle) => {
                for (_, lane) in
                    (0..shuffle.len()).filter_map(|lane| shuffle.origin(lane).filter(|&(source, _)| source == vector))
                {
                    wanted[lane as usize] = true;
                }
            }
            None if function[user].opcode == Opcode::ExtractElement => {
                wanted[constant_lane(function, user)? as usize] = true;
            }
            None => return None,
        }
    }
    if !wanted.contains(&false) {
        return None;
    }
    let version = combiner.version();
    if let Some(simpler) = (Demand { combiner, depth: MAX_DEPTH }).instruction(inst, &wanted).0 {
        combiner.replace_uses(inst, simpler);
        combiner.revisit(inst);
    }
    (combiner.version() != version).then_some(Rewrite::Changed)
}

/// Simplifies an operand of which `user` reads only the `wanted` lanes.
pub fn operand_lanes(combiner: &mut Combiner<'_, '_>, user: Inst, index: usize, wanted: &[bool]) -> Option<Rewrite> {
    let version = combiner.version();
    Demand { combiner, depth: MAX_DEPTH }.operand(user, index, wanted);
    (combiner.version() != version).then_some(Rewrite::Changed)
}

/// The lanes in which a vector of truths may be `outcome`.
pub fn lanes_that_may_be(function: Function<'_>, truths: Value, outcome: bool) -> Option<LaneSet> {
    let known = |lane: u32| function.cx.element(truths.as_const()?, lane.into());
    Some((0..lane_count(function, truths)?).map(|lane| known(lane) != Some(Const::bool(!outcome))).collect())
}

fn both(a: &[bool], b: &[bool]) -> LaneSet {
    a.iter().zip(b).map(|(&a, &b)| a && b).collect()
}

/// A value to use in an instruction's place, and the lanes of the result that are now known to be poison.
type Narrowed = (Option<Value>, LaneSet);

struct Demand<'d, 'e, 'a> {
    combiner: &'d mut Combiner<'e, 'a>,
    depth: usize,
}

impl Demand<'_, '_, '_> {
    /// Gives the lanes of the operand that are now known to be poison.
    fn operand(&mut self, user: Inst, index: usize, wanted: &[bool]) -> LaneSet {
        let cx = self.combiner.cx;
        let value = self.combiner.operand(user, index);
        let ty = self.combiner.type_of(value);
        let (simpler, poison) = match (value.as_const().and_then(|constant| cx.elements(constant)), value.as_inst()) {
            _ if !wanted.contains(&true) => (Some(cx.poison(ty).into()), smallvec![true; wanted.len()]),
            (Some(mut elements), _) => {
                let unread = elements.iter_mut().zip(wanted).filter(|&(_, &wanted)| !wanted);
                for (element, _) in unread {
                    *element = cx.poison(cx.scalar_type(ty));
                }
                (Some(cx.aggregate(ty, &elements).into()), elements.iter().map(|&lane| cx.is_poison(lane)).collect())
            }
            (_, Some(inst)) if self.combiner.has_one_use(inst) && self.depth > 0 => {
                Demand { combiner: self.combiner, depth: self.depth - 1 }.instruction(inst, wanted)
            }
            _ => (None, smallvec![false; wanted.len()]),
        };
        if let Some(simpler) = simpler {
            // What a call promises of each lane still holds of those that are wanted.
            self.combiner.editor.set_operand(user, index, simpler);
        }
        poison
    }

    /// Simplifies what an instruction reads, given that only the `wanted` lanes of its result matter.
    fn instruction(&mut self, inst: Inst, wanted: &[bool]) -> Narrowed {
        let none = || smallvec![false; wanted.len()];
        let (simpler, poison) = match self.combiner[inst].opcode {
            Opcode::InsertElement => self.insertion(inst, wanted),
            Opcode::ShuffleVector => self.shuffle(inst, wanted),
            Opcode::Select => (None, self.select(inst, wanted)),
            Opcode::BitCast => (None, self.bitcast(inst, wanted).unwrap_or_else(none)),
            Opcode::FpTrunc | Opcode::FpExt => (None, self.operand(inst, 0, wanted)),
            Opcode::GetElementPtr => {
                // Later indices may name fields, and must then stay the same in every lane.
                for index in 0..self.combiner.operands(inst).len().min(2) {
                    if self.combiner.type_of(self.combiner.operand(inst, index)).is_vector() {
                        self.operand(inst, index, wanted);
                    }
                }
                (None, none())
            }
            Opcode::Call => {
                self.masked_read(inst, wanted);
                (None, none())
            }
            // A poison divisor is undefined behaviour, whichever lane it is in.
            opcode if opcode.is_binary() && !opcode.is_int_division() && !opcode.is_shift() => {
                (None, both(&self.operand(inst, 0, wanted), &self.operand(inst, 1, wanted)))
            }
            _ => (None, none()),
        };
        let nothing = poison.iter().all(|&lane| lane).then(|| self.combiner.poison_like(inst.into()));
        (simpler.or(nothing), poison)
    }

    fn insertion(&mut self, insert: Inst, wanted: &[bool]) -> Narrowed {
        let function = self.combiner.function();
        let Some(lane) = constant_lane(function, insert) else {
            self.operand(insert, 0, wanted);
            return (None, smallvec![false; wanted.len()]);
        };
        let mut rest = LaneSet::from(wanted);
        rest[lane as usize] = false;
        let donor = function.as_op(function.operand(insert, 1), Opcode::ExtractElement).filter(|&extract| {
            constant_lane(function, extract) == Some(lane)
                && function.type_of(function.operand(extract, 0)) == function[insert].ty
        });
        if let Some(extract) = donor
            && !rest.contains(&true)
        {
            return (Some(function.operand(extract, 0)), smallvec![false; wanted.len()]);
        }
        let mut poison = self.operand(insert, 0, &rest);
        poison[lane as usize] = false;
        ((!wanted[lane as usize]).then(|| self.combiner.operand(insert, 0)), poison)
    }

    fn shuffle(&mut self, inst: Inst, wanted: &[bool]) -> Narrowed {
        let Some(old) = Shuffle::fixed(self.combiner.function(), inst.into()) else {
            return (None, smallvec![false; wanted.len()]);
        };
        let count = old.count as usize;
        let mut new = old.clone();
        for (lane, _) in new.mask.iter_mut().zip(wanted).filter(|&(_, &wanted)| !wanted) {
            *lane = POISON_LANE;
        }
        let mut read: LaneSet = smallvec![false; 2 * count];
        for lane in picked(&new.mask) {
            read[lane as usize] = true;
        }
        let dead = [self.operand(inst, 0, &read[..count]), self.operand(inst, 1, &read[count..])].concat();
        new.sources = [0, 1].map(|index| self.combiner.operand(inst, index));
        let is_in_place = |((&picked, &wanted), lane): ((&u32, &bool), u32)| !wanted || picked == lane;
        if new.len() == new.count && new.mask.iter().zip(wanted).zip(0..).all(is_in_place) {
            return (Some(new.sources[0]), dead[..count].into());
        }
        for lane in new.mask.iter_mut().filter(|lane| dead.get(**lane as usize) == Some(&true)) {
            *lane = POISON_LANE;
        }
        let poison = new.mask.iter().map(|&lane| lane == POISON_LANE).collect();
        if let Some((vector, scalar, lane)) = self.as_constant_insertion(&new) {
            self.combiner.build_before(inst);
            return (Some(self.combiner.build_insert(vector, scalar, lane)), smallvec![false; wanted.len()]);
        }
        if new.mask != old.mask {
            self.combiner.reshuffle(inst, &new);
        }
        (None, poison)
    }

    /// A shuffle that takes one lane of a constant and leaves those of the other vector in place is an insertion.
    fn as_constant_insertion(&self, shuffle: &Shuffle) -> Option<(Value, Value, u32)> {
        [shuffle.clone(), shuffle.commuted()].into_iter().find_map(|shuffle| {
            let [vector, constant] = shuffle.sources;
            let mut moved =
                (0..shuffle.len()).filter(|&lane| shuffle.origin(lane).is_some_and(|at| at != (vector, lane)));
            let lane = moved.next()?;
            if shuffle.len() != shuffle.count || moved.next().is_some() {
                return None;
            }
            let (_, from) = shuffle.origin(lane).filter(|&(source, _)| source == constant)?;
            Some((vector, self.combiner.cx.element(constant.as_const()?, from.into())?.into(), lane))
        })
    }

    fn select(&mut self, select: Inst, wanted: &[bool]) -> LaneSet {
        if self.combiner.type_of(self.combiner.operand(select, 0)).is_vector() {
            self.operand(select, 0, wanted);
        }
        let [if_true, if_false] = [(1, true), (2, false)].map(|(index, outcome)| {
            let chosen = lanes_that_may_be(self.combiner.function(), self.combiner.operand(select, 0), outcome);
            self.operand(select, index, &both(wanted, chosen.as_deref().unwrap_or(wanted)))
        });
        both(&if_true, &if_false)
    }

    fn bitcast(&mut self, cast: Inst, wanted: &[bool]) -> Option<LaneSet> {
        let from = lane_count(self.combiner.function(), self.combiner.operand(cast, 0))? as usize;
        let to = wanted.len();
        if from.is_multiple_of(to) {
            let read: LaneSet = (0..from).map(|lane| wanted[lane / (from / to)]).collect();
            Some(self.operand(cast, 0, &read).chunks(from / to).map(|parts| !parts.contains(&false)).collect())
        } else if to.is_multiple_of(from) {
            let read: LaneSet = wanted.chunks(to / from).map(|parts| parts.contains(&true)).collect();
            let poison = self.operand(cast, 0, &read);
            Some((0..to).map(|lane| poison[lane / (to / from)]).collect())
        } else {
            None
        }
    }

    /// A masked load or gather uses an address only where it is enabled, and its default only where it is not.
    fn masked_read(&mut self, call: Inst, wanted: &[bool]) -> Option<()> {
        let function = self.combiner.function();
        let (intrinsic @ (Intrinsic::MaskedLoad | Intrinsic::MaskedGather), &[_, enabled, _]) =
            function.as_intrinsic(call.into())?
        else {
            return None;
        };
        let on = lanes_that_may_be(function, enabled, true)?;
        let off = lanes_that_may_be(function, enabled, false)?;
        if forbids_poison(function, call) {
            return None;
        }
        if intrinsic == Intrinsic::MaskedGather {
            self.operand(call, 0, &on);
        }
        self.operand(call, 2, &both(wanted, &off));
        Some(())
    }
}
