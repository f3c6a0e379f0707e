//! Jump threading, tail merging and tail duplication, on encoded blocks.
//!
//! Blocks that leave the same way are put in a trie by their last instructions, and each shared path of it becomes a block
//! of its own. Where they all ended in a jump, that adds no jump to any path.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::{Encoded, EncodedBlock, Exit, Mark};
use crate::mir::{BlockId, part};

/// A tail that is to be reached by a new jump has at least so many bytes, and runs at most this often.
const MIN_TAIL: u32 = 10;
const MAX_FREQUENCY: f32 = 0.3;
/// A block that ends in a computed jump is copied if it has at most so many bytes, and a return likewise.
const MAX_DISPATCH: usize = 48;
const MAX_RETURN: usize = 2;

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
        let exit_of = |block: &EncodedBlock<C>| match block.exit {
            _ if block.bytes.is_empty() => None,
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
                    matches!(block.exit, Exit::Jump(_))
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

    /// The bytes and the marks of a block's instruction, counted from its end.
    fn unit(&self, block: usize, depth: u32) -> Option<(&[u8], &[(u32, Mark)])> {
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

    /// Puts a copy of a short block that leads nowhere by itself in the place of each jump to it but the most frequent. Each
    /// copy of a computed jump is then predicted apart.
    pub(super) fn duplicate_tails(&mut self, forwards: &[BlockId]) {
        let target_of = |index: usize| {
            let Exit::Jump(target) = self.blocks[index].exit else { return None };
            let target = &self.blocks[forwards[target.index()].index()];
            let limit = if target.is_dispatch {
                MAX_DISPATCH
            } else if target.successors.is_empty() {
                MAX_RETURN
            } else {
                0
            };
            let is_copyable = part(&self.marks, &target.marks)
                .iter()
                .all(|(_, mark)| !matches!(mark, Mark::Assembly(_) | Mark::Unique));
            (forwards[index].index() == index
                && matches!(target.exit, Exit::None)
                && (1..=limit).contains(&target.bytes.len())
                && is_copyable)
                .then_some(target.bytes.start)
        };
        for mut sources in partition(0..self.blocks.len(), target_of) {
            sources.sort_by(|&left, &right| self.blocks[right].frequency.total_cmp(&self.blocks[left].frequency));
            for &source in &sources[1..] {
                let Exit::Jump(target) = self.blocks[source].exit else { unreachable!("it was chosen for its jump") };
                let original = forwards[target.index()];
                // For a debugger, the copy comes after the original's own bindings.
                let EncodedBlock { frequency, rank, .. } = self.blocks[source];
                let copy = EncodedBlock {
                    frequency,
                    rank,
                    bindings: 0..0,
                    successors: Default::default(),
                    ..self.blocks[original.index()].clone()
                };
                let id = BlockId::new(self.blocks.len());
                self.blocks[original.index()].successors.push(id);
                self.blocks[source].exit = Exit::Jump(id);
                self.blocks.push(copy);
            }
        }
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
