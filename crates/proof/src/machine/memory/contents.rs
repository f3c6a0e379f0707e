//! The log of what has happened to memory, and reading bytes and lifetimes back out of it.

use sloyd_semantics::Bits;

use super::{Memory, Object, Pointer, Storage, outer_is_dead};
use crate::machine::chooser::Chooser;
use crate::machine::lane::{BLOCK_BITS, Lane, NO_ORIGIN, UNKNOWN_ORIGIN, block, block_number, is_local, origin_number};
use crate::machine::tbaa::{MemoryType, TaggedPart};
use crate::machine::{Modelled, unmodelled};
use crate::term::Term;

/// How many terms one read may look at.
const READ_BUDGET: usize = 20_000;

/// A set of blocks that unknown code can reach.
#[derive(Clone, Debug)]
pub struct Region {
    /// Whether all outer blocks are in it.
    pub outer: bool,
    /// Other blocks, each with the condition that it is.
    pub blocks: Vec<(Term, Term)>,
}

impl Region {
    pub fn contains(&self, block: &Term) -> Term {
        let listed = Term::any(self.blocks.iter().map(|(member, condition)| member.equals(block).and(condition)));
        listed.or(&Term::truth(self.outer).and(&is_local(block).not()))
    }

    pub fn is_empty(&self) -> bool {
        !self.outer && self.blocks.is_empty()
    }
}

#[derive(Clone, Debug)]
pub enum Contents {
    Bytes(Vec<Lane>),
    Fill(Lane),
    /// What lay at this pointer just before.
    Copy(Pointer),
}

/// An event, and the condition under which it happens.
#[derive(Clone, Debug)]
pub enum Entry {
    Write {
        guard: Term,
        to: Pointer,
        length: Term,
        contents: Contents,
        /// The bytes that none of these covers are left with no type.
        tags: Vec<TaggedPart>,
    },
    /// The block comes alive with no contents, or dies.
    Lifetime { guard: Term, block: Term, alive: bool },
    /// The unknown `call` writes anything to `region`, even pointers to the `escaped` blocks.
    Clobber { guard: Term, call: Term, region: Region, escaped: Region },
    /// The unknown `call` may free heap blocks in `region`, other than the `kept` ones.
    Free { guard: Term, call: Term, region: Region, kept: Region },
}

/// Looks at memory as it was at some moment.
pub struct Reader<'a> {
    pub memory: &'a Memory,
    pub chooser: &'a mut Chooser,
    /// Guards that are known to hold.
    pub implied: &'a [Term],
    pub undef_inputs: bool,
    /// The length of the log at that moment.
    pub time: usize,
}

impl Reader<'_> {
    fn holds(&self, guard: &Term) -> Term {
        if self.implied.contains(guard) { Term::truth(true) } else { guard.clone() }
    }

    pub fn is_alive(&self, block: &Term) -> Term {
        let memory = self.memory;
        let is_null = block.equals(&block_number(block::NULL));
        let at_first = memory.property(
            block,
            |object| Term::truth(!object.starts_dead),
            || is_null.or(&outer_is_dead(block).not()),
        );
        memory.log[..self.time].iter().fold(at_first, |was_alive, entry| match entry {
            Entry::Lifetime { guard, block: changed, alive } => {
                self.holds(guard).and(&changed.equals(block)).select(&Term::truth(*alive), &was_alive)
            }
            Entry::Free { guard, call, region, kept } => {
                let can = memory.is_heap(block).and(&is_null.not()).and_then(|| region.contains(block));
                let does = can.and_then(|| kept.contains(block).not().and(&Term::function("frees", 1, &[call, block])));
                was_alive.and(&self.holds(guard).and(&does).not())
            }
            Entry::Write { .. } | Entry::Clobber { .. } => was_alive,
        })
    }

    pub fn byte(&mut self, block: &Term, address: &Term) -> Modelled<Lane> {
        self.byte_before(self.time, block, address, &mut READ_BUDGET.clone())
    }

    fn byte_before(&mut self, time: usize, block: &Term, address: &Term, budget: &mut usize) -> Modelled<Lane> {
        let memory = self.memory;
        let is_constant = memory.object(block).is_some_and(|object| object.is_constant);
        // From the latest to the earliest.
        let mut candidates: Vec<(Term, Lane)> = Vec::new();
        for (moment, entry) in memory.log[..if is_constant { 0 } else { time }].iter().enumerate().rev() {
            self.add_candidates(entry, moment, (block, address), &mut candidates, budget)?;
            if candidates.last().is_some_and(|(hit, _)| hit.is_true()) {
                break;
            }
        }
        let oldest = match candidates.pop_if(|(hit, _)| hit.is_true()) {
            Some((_, byte)) => byte,
            None => self.initial_byte(block, address),
        };
        spend(budget, candidates.len())?;
        Ok(candidates.iter().rev().fold(oldest, |older, (hit, byte)| Lane::select(hit, byte, &older)))
    }

    /// Whether the entry gives new contents to some of the block.
    fn affects(&self, entry: &Entry, block: &Term) -> Term {
        match entry {
            Entry::Write { guard, to, .. } => to.block.equals(block).and_then(|| self.holds(guard)),
            Entry::Lifetime { guard, block: born, alive: true } => born.equals(block).and_then(|| self.holds(guard)),
            Entry::Clobber { guard, region, .. } => {
                region.contains(block).and_then(|| self.holds(guard).and(&self.memory.is_constant(block).not()))
            }
            Entry::Lifetime { .. } | Entry::Free { .. } => Term::truth(false),
        }
    }

    /// Whether the entry gives new contents to the byte.
    fn overwrites(&self, entry: &Entry, block: &Term, address: &Term) -> Term {
        self.affects(entry, block).and_then(|| match entry {
            Entry::Write { to, length, .. } => {
                let offset = offset_from(to, address);
                offset.ult(&length.zext(offset.width()))
            }
            _ => Term::truth(true),
        })
    }

    pub fn is_written_since(&self, start: usize, block: &Term, address: &Term) -> Term {
        Term::any(self.memory.log[start..self.time].iter().map(|entry| self.overwrites(entry, block, address)))
    }

    /// The types that a byte may have, each with the condition that it does. Exactly one of those holds.
    pub fn types(&self, block: &Term, address: &Term) -> Vec<(Term, MemoryType)> {
        let mut types: Vec<(Term, MemoryType)> = Vec::new();
        let mut is_older = Term::truth(true);
        // Gives the type where `condition` holds and no earlier call has given one. False once every case is covered.
        let mut add = |condition: &Term, ty: MemoryType| {
            let has_it = is_older.and(condition);
            is_older = is_older.and(&condition.not());
            match types.iter_mut().find(|(_, known)| *known == ty) {
                Some((known, _)) => *known = known.or(&has_it),
                None if has_it.is_false() => {}
                None => types.push((has_it, ty)),
            }
            !is_older.is_false()
        };
        let place = [block.clone(), address.zext(64)];
        for entry in self.memory.log[..self.time].iter().rev() {
            let hit = self.overwrites(entry, block, address);
            let rest = match entry {
                _ if hit.is_false() => continue,
                Entry::Write { to, tags, .. } => {
                    for part in tags {
                        add(&hit.and(&part.contains(&offset_from(to, address))), MemoryType::Tagged(part.tag.clone()));
                    }
                    MemoryType::Untyped
                }
                Entry::Clobber { call, .. } => MemoryType::Unknown([std::slice::from_ref(call), &place].concat()),
                _ => MemoryType::Untyped,
            };
            if !add(&hit, rest) {
                break;
            }
        }
        add(&is_local(block).or(&self.memory.is_constant(block)), MemoryType::Untyped);
        add(&Term::truth(true), MemoryType::Unknown(place.to_vec()));
        types
    }

    /// Adds each byte that the entry may have put at the place, with the condition that it did.
    fn add_candidates(
        &mut self,
        entry: &Entry,
        moment: usize,
        (block, address): (&Term, &Term),
        candidates: &mut Vec<(Term, Lane)>,
        budget: &mut usize,
    ) -> Modelled<()> {
        let hit = self.overwrites(entry, block, address);
        match entry {
            _ if hit.is_false() => {}
            Entry::Write { to, contents, .. } => {
                let offset = offset_from(to, address);
                match contents {
                    Contents::Bytes(bytes) => candidates.push((hit, byte_at(bytes, &offset))),
                    Contents::Fill(byte) => candidates.push((hit, byte.clone())),
                    Contents::Copy(from) => {
                        spend(budget, READ_BUDGET / 100)?;
                        let source = from.address.add(&offset.zext(from.address.width()));
                        candidates.push((hit, self.byte_before(moment, &from.block, &source, budget)?));
                    }
                }
            }
            Entry::Clobber { call, escaped, .. } => {
                candidates.push((hit, self.outer_byte(Some((call, escaped)), block, address)));
            }
            _ => candidates.push((hit, self.uninitialized())),
        }
        Ok(())
    }

    fn uninitialized(&mut self) -> Lane {
        Lane::number(self.chooser.undef("uninitialized", 8))
    }

    fn initial_byte(&mut self, block: &Term, address: &Term) -> Lane {
        let memory = self.memory;
        let mut own = |object: &Object| match (&object.initializer, object.storage) {
            (Some(bytes), _) if !bytes.is_empty() => {
                Some(byte_at(bytes, &address.zext(object.base.width()).sub(&object.base)))
            }
            (_, Storage::Stack | Storage::Heap) => Some(self.uninitialized()),
            _ => None,
        };
        if let Some(byte) = memory.object(block).and_then(&mut own) {
            return byte;
        }
        let possible = memory.objects.iter().map(|object| (block.equals(&block_number(object.number)), object));
        let known: Vec<_> = possible
            .filter(|(is_it, _)| !is_it.is_false())
            .filter_map(|(is_it, object)| Some((is_it, own(object)?)))
            .collect();
        let outer = self.outer_byte(None, block, address);
        known.iter().fold(outer, |otherwise, (is_it, byte)| Lane::select(is_it, byte, &otherwise))
    }

    /// A byte that was there when the function started, or that a call wrote.
    fn outer_byte(&mut self, writer: Option<(&Term, &Region)>, block: &Term, address: &Term) -> Lane {
        let address = address.zext(64);
        let arguments: Vec<_> = writer.map(|(call, _)| call).into_iter().chain([block, &address]).collect();
        let cell = Term::function("byte", 8 + BLOCK_BITS + 2, &arguments);
        let (number, state) = (cell.extract(8, BLOCK_BITS), cell.extract(8 + BLOCK_BITS, 2));
        let mut bits = cell.trunc(8);
        if self.undef_inputs {
            let undef = self.chooser.undef_byte(&arguments);
            bits = state.equals(&state.like(1)).select(&undef, &bits);
        }
        Lane {
            bits,
            poison: state.equals(&state.like(2)),
            block: Memory::block_from_outside(&number, writer.map(|(_, escaped)| escaped)),
            origin: origin_number(if writer.is_some() { UNKNOWN_ORIGIN } else { NO_ORIGIN }),
        }
    }
}

impl Memory {
    /// Any `number` as a block that outside code can name: an outer one, or one that has escaped.
    pub fn block_from_outside(number: &Term, escaped: Option<&Region>) -> Term {
        let outer = block_number(block::OUTER).extract(8, BLOCK_BITS - 8).concat(&number.trunc(8));
        let named = escaped.into_iter().flat_map(|region| &region.blocks);
        named
            .fold(outer, |otherwise, (block, condition)| condition.and(&number.equals(block)).select(block, &otherwise))
    }
}

fn offset_from(start: &Pointer, address: &Term) -> Term {
    let width = address.width().max(start.address.width());
    address.zext(width).sub(&start.address.zext(width))
}

/// The byte at an offset that is in range.
fn byte_at(bytes: &[Lane], offset: &Term) -> Lane {
    if let Some(offset) = offset.known() {
        return bytes[offset.clamp_to(bytes.len() as u32 - 1) as usize].clone();
    }
    let mut level = bytes.to_vec();
    for bit in 0..offset.width() {
        if level.len() == 1 {
            break;
        }
        let pick = |pair: &[Lane]| Lane::select(&offset.bit(bit), &pair[pair.len() - 1], &pair[0]);
        level = level.chunks(2).map(pick).collect();
    }
    level.swap_remove(0)
}

fn spend(budget: &mut usize, cost: usize) -> Modelled<()> {
    *budget = budget.checked_sub(cost).map_or_else(|| unmodelled("a read that so many writes may reach"), Ok)?;
    Ok(())
}
