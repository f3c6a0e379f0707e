//! Jump threading, tail merging and tail duplication, on encoded blocks.
//!
//! Blocks that leave the same way are put in a trie by their last instructions, and each shared path of it becomes a block
//! of its own. Where they all ended in a jump, that adds no jump to any path.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use super::{Encoded, EncodedBlock, Exit, Mark};
use crate::mir::{BlockId, part};

/// A tail that is to be reached by a new jump has at least so many bytes, and runs at most this often.
const MIN_TAIL: u32 = 10;
const MAX_FREQUENCY: f32 = 0.3;
/// A block that ends in a computed jump is copied if it has at most so many bytes, and a return likewise.
const MAX_DISPATCH: usize = 56;
const MAX_RETURN: usize = 5;
const MAX_TAIL_BLOCKS: usize = 4;
/// A branch on the way to a computed jump is copied with it if it leads there this often.
const LIKELY: f32 = 0.9;
const BRANCH_BYTES: usize = 6;

/// The bytes and the marks of one instruction.
type Unit<'a> = (&'a [u8], &'a [(u32, Mark)]);

impl<C: Copy + Eq + Hash> Encoded<C> {
    /// Where control that enters each block first meets an instruction. Unoptimized code keeps the jumps of its source,
    /// for breakpoints.
    pub(super) fn thread_jumps(&self, optimizes: bool) -> Vec<BlockId> {
        let passes_on = |index: usize| match self.blocks[index] {
            EncodedBlock { exit: Exit::Jump(target), ref bytes, is_edge, .. } if bytes.is_empty() && index != 0 => {
                (optimizes || is_edge).then_some(target)
            }
            _ => None,
        };
        let mut forwards = vec![BlockId::INVALID; self.blocks.len()];
        let mut path = Vec::new();
        for start in 0..self.blocks.len() {
            let mut block = start;
            // Each block on the way is taken for its own end, which is where a cycle of empty blocks stops.
            while forwards[block] == BlockId::INVALID {
                forwards[block] = BlockId::new(block);
                path.push(block);
                let Some(target) = passes_on(block) else { break };
                block = target.index();
            }
            let end = forwards[block];
            for block in path.drain(..) {
                forwards[block] = end;
            }
        }
        forwards
    }

    /// Says whether a block has been emptied, so that those before it may now leave alike.
    pub(super) fn merge_tails(&mut self, forwards: &[BlockId]) -> bool {
        let forward = |block: BlockId| forwards[block.index()];
        let has_dispatch = self.blocks.iter().any(|block| block.is_dispatch);
        let exit_of = |block: &EncodedBlock<C>| match block.exit {
            _ if block.bytes.is_empty() => None,
            // It is to get a copy of that.
            Exit::Jump(target) if has_dispatch && self.leads_to_dispatch(forwards, target) => None,
            Exit::Jump(target) => Some((Exit::Jump(forward(target)), block.ends_framed)),
            Exit::Branch(condition, taken, other) => {
                Some((Exit::Branch(condition, forward(taken), forward(other)), block.ends_framed))
            }
            Exit::None => block.successors.is_empty().then_some((Exit::None, block.ends_framed)),
        };
        let groups = partition(1..self.blocks.len(), |index| exit_of(&self.blocks[index]));
        let mut pending: Vec<(Vec<usize>, u32)> = groups.into_iter().map(|group| (group, 0)).collect();
        let mut has_emptied = false;
        while let Some((group, depth)) = pending.pop() {
            for mut members in partition(group.into_iter(), |index| self.hash_of_unit(index, depth)) {
                let model = members[0];
                members.retain(|&index| self.are_alike(model, index, depth, forwards));
                if members.len() < 2 {
                    continue;
                }
                let agree = |depth: &u32| members.iter().all(|&index| self.are_alike(model, index, *depth, forwards));
                let depth = depth + (depth..).take_while(agree).count() as u32;
                let is_free = |&index: &usize| {
                    let block = &self.blocks[index];
                    let length = block.bytes.end - self.units[(block.units.end - depth) as usize].0;
                    // A tail of a tail is reached by two jumps.
                    let is_first = |target: BlockId| self.blocks[target.index()].origin.is_some();
                    matches!(block.exit, Exit::Jump(target) if block.frequency <= MAX_FREQUENCY || is_first(target))
                        || block.units.len() == depth as usize && length > MAX_RETURN as u32
                        || length >= MIN_TAIL && block.frequency <= MAX_FREQUENCY
                };
                let (mut sharing, mut others): (Vec<usize>, Vec<usize>) = members.into_iter().partition(is_free);
                // One of the others can fall through into the tail.
                sharing.extend(others.pop_if(|_| !sharing.is_empty()));
                if sharing.len() < 2 {
                    others.append(&mut sharing);
                } else {
                    has_emptied |= self.share_tail(&sharing, depth);
                    pending.push((sharing, 0));
                }
                pending.push((others, depth));
            }
        }
        has_emptied
    }

    /// A block's instruction, counted from its end.
    fn unit(&self, block: usize, depth: u32) -> Option<Unit<'_>> {
        let block = &self.blocks[block];
        let index = block.units.end.checked_sub(depth + 1).filter(|&index| index >= block.units.start)? as usize;
        let (start, end) =
            (self.units[index], if depth == 0 { (block.bytes.end, block.marks.end) } else { self.units[index + 1] });
        Some((part(&self.bytes, &(start.0..end.0)), part(&self.marks, &(start.1..end.1))))
    }

    fn hash_of_unit(&self, block: usize, depth: u32) -> Option<u64> {
        let (bytes, marks) = self.unit(block, depth)?;
        let mut hasher = FxHasher::default();
        bytes.hash(&mut hasher);
        for (_, mark) in marks {
            if let Mark::Relocation { referent, addend, .. } = mark {
                (referent, addend).hash(&mut hasher);
            }
        }
        Some(hasher.finish())
    }

    /// Debug locations do not count, so that they change no code.
    fn are_alike(&self, first: usize, second: usize, depth: u32, forwards: &[BlockId]) -> bool {
        let (Some(first), Some(second)) = (self.unit(first, depth), self.unit(second, depth)) else { return false };
        let matters = |(_, mark): &&(u32, Mark)| !matches!(mark, Mark::Location(_) | Mark::PrologueEnd);
        let (mut ours, mut theirs) = (first.1.iter().filter(matters), second.1.iter().filter(matters));
        let landing = |landing: Option<(BlockId, u32)>| landing.map(|(pad, actions)| (forwards[pad.index()], actions));
        first.0 == second.0
            && ours.all(|(_, mark)| match (mark, theirs.next().map(|(_, other)| other)) {
                (
                    Mark::Relocation { kind, referent, addend },
                    Some(Mark::Relocation { kind: a, referent: b, addend: c }),
                ) => (kind, referent, addend) == (a, b, c),
                (Mark::Cfi(rule), Some(Mark::Cfi(other))) => rule == other,
                (&Mark::Call { landing: pad, .. }, Some(&Mark::Call { landing: other, .. })) => {
                    landing(pad) == landing(other)
                }
                _ => false,
            })
            && theirs.next().is_none()
    }

    /// Cuts the last `depth` instructions off these blocks, and makes one new block of them. Says whether that left one empty.
    fn share_tail(&mut self, members: &[usize], depth: u32) -> bool {
        let (id, model) = (BlockId::new(self.blocks.len()), &self.blocks[members[0]]);
        let (first_byte, first_mark) = self.units[(model.units.end - depth) as usize];
        let mut tail = EncodedBlock {
            bytes: first_byte..model.bytes.end,
            marks: first_mark..model.marks.end,
            units: model.units.end - depth..model.units.end,
            bindings: 0..0,
            has_frame: model.ends_framed,
            frequency: 0.0,
            successors: Default::default(),
            origin: None,
            ..*model
        };
        let mut has_emptied = false;
        for &index in members {
            let block = &mut self.blocks[index];
            block.units.end -= depth;
            (block.bytes.end, block.marks.end) = self.units[block.units.end as usize];
            block.exit = Exit::Jump(id);
            tail.successors.extend(std::mem::replace(&mut block.successors, [id].into_iter().collect()));
            tail.frequency += block.frequency;
            tail.rank = tail.rank.max(block.rank);
            has_emptied |= block.bytes.is_empty();
        }
        self.blocks.push(tail);
        has_emptied
    }

    /// Gives each frequent way to a computed jump a copy of that, which is then predicted apart; and each jump to a bare return
    /// likewise. The most frequent keeps the original.
    pub(super) fn duplicate_tails(&mut self, forwards: &[BlockId]) {
        let mut ways = Vec::new();
        for (index, block) in self.blocks.iter().enumerate().filter(|&(index, _)| forwards[index].index() == index) {
            let (target, share) = match block.exit {
                Exit::None => continue,
                Exit::Jump(target) => (target, 1.0),
                Exit::Branch(_, taken, _) if block.taken_share > 0.5 => (taken, block.taken_share),
                Exit::Branch(_, _, other) => (other, 1.0 - block.taken_share),
            };
            if let Some(tail) = self
                .short_tail(forwards, target)
                .filter(|tail| share == 1.0 || self.blocks[tail[tail.len() - 1]].is_dispatch)
            {
                ways.push((index, target, block.frequency * share, tail));
            }
        }
        ways.sort_by(|left, right| left.3[0].cmp(&right.3[0]).then(right.2.total_cmp(&left.2)));
        for &(source, target, frequency, ref tail) in
            ways.chunk_by(|left, right| left.3[0] == right.3[0]).flat_map(|same| &same[1..])
        {
            let first = BlockId::new(self.blocks.len());
            for &original in tail {
                let (id, rank) = (BlockId::new(self.blocks.len()), self.blocks[source].rank);
                let next = BlockId::new(id.index() + 1);
                let exit = match self.blocks[original].exit {
                    Exit::None => Exit::None,
                    Exit::Jump(_) => Exit::Jump(next),
                    Exit::Branch(condition, _, other) if self.blocks[original].taken_share > 0.5 => {
                        Exit::Branch(condition, next, other)
                    }
                    Exit::Branch(condition, taken, _) => Exit::Branch(condition, taken, next),
                };
                let successors = Default::default();
                self.blocks.push(EncodedBlock {
                    frequency,
                    rank,
                    exit,
                    bindings: 0..0,
                    successors,
                    ..self.blocks[original].clone()
                });
                // For a debugger, the copy comes after the original's own bindings.
                self.blocks[original].successors.push(id);
            }
            match &mut self.blocks[source].exit {
                Exit::Jump(arm) => *arm = first,
                Exit::Branch(_, taken, other) => *if *taken == target { taken } else { other } = first,
                Exit::None => unreachable!("it was chosen for its branch"),
            }
        }
    }

    fn leads_to_dispatch(&self, forwards: &[BlockId], start: BlockId) -> bool {
        self.short_tail(forwards, start).is_some_and(|tail| self.blocks[tail[tail.len() - 1]].is_dispatch)
    }

    /// The blocks from `start` up to a computed jump or a return, if they are few, short and in a line.
    fn short_tail(&self, forwards: &[BlockId], mut start: BlockId) -> Option<SmallVec<[usize; 2]>> {
        let (mut tail, mut bytes) = (SmallVec::<[usize; 2]>::new(), 0);
        while tail.len() < MAX_TAIL_BLOCKS && bytes <= MAX_DISPATCH {
            let index = forwards[start.index()].index();
            let block = &self.blocks[index];
            tail.push(index);
            bytes += block.bytes.len();
            match block.exit {
                Exit::Jump(next) if block.successors.len() == 1 => start = next,
                Exit::Branch(_, taken, other) if block.taken_share.max(1.0 - block.taken_share) >= LIKELY => {
                    start = if block.taken_share > 0.5 { taken } else { other };
                    bytes += BRANCH_BYTES;
                }
                Exit::None => {
                    let limit = if block.is_dispatch {
                        MAX_DISPATCH
                    } else if block.successors.is_empty() {
                        MAX_RETURN
                    } else {
                        0
                    };
                    let mut marks = tail.iter().flat_map(|&index| part(&self.marks, &self.blocks[index].marks));
                    let is_short = (1..=limit).contains(&bytes)
                        && marks.all(|(_, mark)| !matches!(mark, Mark::Assembly(_) | Mark::Unique));
                    return is_short.then_some(tail);
                }
                _ => break,
            }
        }
        None
    }
}

/// The groups of two or more that have the same key, in an order that does not depend on the keys.
fn partition<K: Hash + Eq>(members: impl Iterator<Item = usize>, key: impl Fn(usize) -> Option<K>) -> Vec<Vec<usize>> {
    let (mut groups, mut found) = (Vec::<Vec<usize>>::new(), FxHashMap::default());
    for member in members {
        let Some(key) = key(member) else { continue };
        // The first member waits in the table until there is a second.
        match found.get_mut(&key) {
            None => _ = found.insert(key, Err(member)),
            Some(Ok(group)) => Vec::push(&mut groups[*group], member),
            Some(entry) => {
                groups.push(vec![entry.expect_err("it is alone so far"), member]);
                *entry = Ok::<usize, usize>(groups.len() - 1);
            }
        }
    }
    groups
}
