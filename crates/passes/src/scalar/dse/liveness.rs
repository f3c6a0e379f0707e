//! Which bytes of a write may be read: a bounded walk forwards along the def-use edges of MemorySSA.

use std::ops::Range;

use sloyd_analysis::{
    AliasAnalysis, Effects, Extent, Heap, MemIntrinsic, MemoryAccess, MemoryLocation, MemorySsa, MemoryUsers, Pointers,
};
use sloyd_ir::{Attr, AttrKind, Block, Inst, Intrinsic, MemoryKind, Opcode, Value};
use smallvec::{SmallVec, smallvec};

/// How many users one walk looks at.
const MAX_STEPS: usize = 150;
const MAX_PIECES: usize = 8;

/// Bytes of the write, counted from its start, in order.
#[derive(Clone, PartialEq)]
struct Pieces(SmallVec<[Range<u64>; 2]>);

impl Pieces {
    fn hull(&self) -> Range<u64> {
        self.0[0].start..self.0[self.0.len() - 1].end
    }

    fn includes(&self, other: &Self) -> bool {
        other.0.iter().all(|piece| self.0.iter().any(|own| own.start <= piece.start && piece.end <= own.end))
    }

    fn remove(&mut self, gone: Range<i128>) {
        let mut kept = SmallVec::new();
        for piece in &self.0 {
            let clamp = |point: i128| point.clamp(piece.start.into(), piece.end.into()) as u64;
            let (start, end) = (clamp(gone.start), clamp(gone.end));
            if start >= end {
                kept.push(piece.clone());
            } else {
                kept.extend([piece.start..start, end..piece.end].into_iter().filter(|part| !part.is_empty()));
            }
        }
        if kept.len() <= MAX_PIECES {
            self.0 = kept;
        }
    }
}

fn hull(a: Range<u64>, b: Range<u64>) -> Range<u64> {
    a.start.min(b.start)..a.end.max(b.end)
}

/// What is left of the write on one path.
#[derive(Clone)]
struct Live {
    location: MemoryLocation,
    pieces: Pieces,
}

enum Outcome {
    Dead,
    Read,
    Continues,
}

/// A stretch of the bytes that `write` stores at `location` outside which none is ever read; nothing if none is at all.
pub fn live_bytes(
    aliases: AliasAnalysis<'_>,
    memory: &MemorySsa,
    users: &MemoryUsers,
    write: Inst,
    location: MemoryLocation,
) -> Option<Range<u64>> {
    let all = 0..location.size().unwrap_or(u64::MAX);
    if all.is_empty() {
        return None;
    }
    let walk = Walk { aliases, write, pointer: location.pointer };
    let can_shorten = aliases.function[write].opcode != Opcode::Store;
    let mut pending: SmallVec<[(MemoryAccess, Live); 4]> =
        smallvec![(MemoryAccess::Def(write), Live { location, pieces: Pieces(smallvec![all.clone()]) })];
    let mut seen: SmallVec<[(Block, Live); 4]> = SmallVec::new();
    let mut read: Option<Range<u64>> = None;
    let mut has_end = false;
    let mut steps = 0;
    while let Some((state, before)) = pending.pop() {
        for user in users.of(state) {
            steps += 1;
            if steps > MAX_STEPS {
                return Some(all);
            }
            let mut live = before.clone();
            match user {
                MemoryAccess::Phi(block) => {
                    if memory.heads_cycle(block) {
                        live.location = aliases.across_cycle(live.location, block);
                    }
                    let covers = |(known, earlier): &(Block, Live)| {
                        *known == block && earlier.location == live.location && earlier.pieces.includes(&live.pieces)
                    };
                    if !seen.iter().any(covers) {
                        seen.push((block, live.clone()));
                        pending.push((user, live));
                    }
                }
                MemoryAccess::Def(inst) if !aliases.function.is_erased(inst) => match walk.step(inst, &mut live) {
                    Outcome::Dead => has_end = true,
                    Outcome::Continues => pending.push((user, live)),
                    Outcome::Read => {
                        let bytes = read.map_or(live.pieces.hull(), |known| hull(known, live.pieces.hull()));
                        if bytes == all || !can_shorten {
                            return Some(all);
                        }
                        read = Some(bytes);
                    }
                },
                _ => pending.push((user, live)),
            }
        }
    }
    // A program that only spins from here on leaves its memory for others to look at.
    if read.is_none() && !has_end && walk.outlives_function(AttrKind::DeadOnReturn) { Some(all) } else { read }
}

struct Walk<'a> {
    aliases: AliasAnalysis<'a>,
    write: Inst,
    pointer: Value,
}

impl Walk<'_> {
    /// Takes the live bytes past an instruction.
    fn step(&self, inst: Inst, live: &mut Live) -> Outcome {
        let function = self.aliases.function;
        live.location = self.aliases.across(live.location, inst);
        if self.ends_object(inst, &live.location) {
            return Outcome::Dead;
        }
        if function.may_jump_out(inst) && self.outlives_function(AttrKind::DeadOnUnwind) {
            return Outcome::Read;
        }
        if function.may_read_memory(inst) {
            self.remove_initialized(inst, live);
            if live.pieces.0.iter().any(|piece| self.aliases.may_observe(inst, &part_of(&live.location, piece))) {
                return Outcome::Read;
            }
        }
        self.remove_overwritten(inst, live);
        match function[inst].opcode {
            // What a program wrote before it stopped is there for a handler or a debugger to see.
            Opcode::Unreachable if function.previous(inst).is_none_or(|previous| function.will_return(previous)) => {
                Outcome::Dead
            }
            Opcode::Ret | Opcode::Unreachable if self.outlives_function(AttrKind::DeadOnReturn) => Outcome::Read,
            Opcode::Ret | Opcode::Unreachable | Opcode::Resume => Outcome::Dead,
            _ if live.pieces.0.is_empty() => Outcome::Dead,
            _ => Outcome::Continues,
        }
    }

    fn outlives_function(&self, promise: AttrKind) -> bool {
        let objects = self.aliases.underlying_objects(self.pointer);
        objects.is_none_or(|objects| objects.iter().any(|&object| self.aliases.outlives_function(object, promise)))
    }

    /// Whether an instruction frees the object, or leaves it with nothing in it.
    fn ends_object(&self, inst: Inst, location: &MemoryLocation) -> bool {
        let function = self.aliases.function;
        if function[inst].opcode != Opcode::Call {
            return false;
        }
        let object = self.aliases.underlying_object(self.pointer);
        if function.operand(inst, 0) != object || !self.aliases.is_same_across(object, location) {
            return false;
        }
        match function.intrinsic(inst) {
            Some(intrinsic) => intrinsic == Intrinsic::LifetimeEnd,
            None => function.deallocation(inst).is_some_and(|(freed, _)| freed == object),
        }
    }

    fn remove_overwritten(&self, inst: Inst, live: &mut Live) {
        let function = self.aliases.function;
        let transfer = MemIntrinsic::even_atomic(function, inst);
        let later = match transfer {
            Some(transfer) => Some(transfer.written(function, inst)),
            None if function[inst].opcode == Opcode::Store => MemoryLocation::of(function, inst),
            None => None,
        };
        let Some(later) = later else { return };
        if function.is_atomic(self.write) && !function.is_atomic(inst) {
            return;
        }
        let fills_object = later.size().is_some()
            && later.size() == function.object_size(later.pointer)
            && later.pointer == self.aliases.underlying_object(self.pointer)
            && self.aliases.is_same_across(later.pointer, &live.location);
        if fills_object {
            return live.pieces.0.clear();
        }
        if live.location.extent == Extent::Anywhere {
            return;
        }
        let Some(start) = self.aliases.distance(&live.location, &later) else { return };
        if let (Some(size), Some(_)) = (later.size(), live.location.size()) {
            live.pieces.remove(start.into()..i128::from(start) + i128::from(size));
        } else if start == 0 && self.has_same_length(inst, transfer, &live.location) {
            live.pieces.0.clear();
        }
    }

    /// For two writes whose length is no constant.
    fn has_same_length(&self, inst: Inst, transfer: Option<MemIntrinsic>, location: &MemoryLocation) -> bool {
        let function = self.aliases.function;
        match (transfer, MemIntrinsic::even_atomic(function, self.write)) {
            (Some(later), Some(own)) => later.length == own.length && self.aliases.is_same_across(own.length, location),
            (None, None) => {
                function.type_of(function.operand(inst, 0)) == function.type_of(function.operand(self.write, 0))
            }
            _ => false,
        }
    }

    /// Leaves out the bytes that a call `initializes` through one argument, if it has no other way to them.
    fn remove_initialized(&self, inst: Inst, live: &mut Live) {
        let function = self.aliases.function;
        let Some(call) = function.call(inst) else { return };
        let ranges = |index: usize| {
            call.param_attrs(index).into_iter().find_map(|set| function.cx.attr(set, AttrKind::Initializes))
        };
        let Some((index, Attr::Initializes(ranges))) =
            (0..call.args.len()).find_map(|index| Some((index, ranges(index)?)))
        else {
            return;
        };
        let reaches_otherwise = |(other, &argument): (usize, &Value)| {
            let ty = function.type_of(argument);
            other != index
                && function.cx.scalar_type(ty).is_ptr()
                && (ty.is_vector()
                    || self.aliases.may_alias(&MemoryLocation::new(argument, Extent::Anywhere), &live.location))
        };
        let object = self.aliases.underlying_object(self.pointer);
        // A call that unwinds may not have got so far.
        if live.location.size().is_none()
            || function[inst].opcode != Opcode::Call
            || self.aliases.has_second_returns()
            || call.has_param_attr(index, AttrKind::ByVal)
            || call.memory_effects().at(MemoryKind::Other).reads() && self.aliases.is_captured_before(object, inst)
            || call.args.iter().enumerate().any(reaches_otherwise)
        {
            return;
        }
        if let Some(start) =
            self.aliases.distance(&live.location, &MemoryLocation::new(call.args[index], Extent::Onward))
        {
            for &(low, high) in ranges {
                live.pieces.remove(i128::from(start) + i128::from(low)..i128::from(start) + i128::from(high));
            }
        }
    }
}

fn part_of(location: &MemoryLocation, piece: &Range<u64>) -> MemoryLocation {
    if location.size().is_none() {
        return *location;
    }
    let offset = location.offset.wrapping_add(piece.start as i64);
    location.moved_to(location.pointer, offset, Extent::Bytes(piece.end - piece.start))
}
