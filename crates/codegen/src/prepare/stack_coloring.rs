//! Stack colouring: static allocas whose lifetimes never overlap become one.
//!
//! An alloca is alive while its lifetime is open, but only once its address has been used, since front ends open many long
//! before. A forward dataflow analysis finds which may be so at each block. One that comes alive interferes with all of those,
//! and the allocas are then coloured greedily, the largest first.

use sloyd_analysis::{Analyses, Pointers};
use sloyd_ir::{Detail, Editor, Function, Inst, Intrinsic, Opcode, Position};
use sloyd_transform::is_static_alloca;

use super::is_array;

/// So many of the largest allocas take part, which bounds the size of the sets.
const MAX_ALLOCAS: usize = 256;

#[derive(Clone, Copy, Default, PartialEq)]
struct Set([u64; MAX_ALLOCAS / 64]);

impl Set {
    fn one(member: usize) -> Self {
        let mut set = Self::default();
        set.0[member / 64] = 1 << (member % 64);
        set
    }

    fn combine(self, other: Self, how: fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|word| how(self.0[word], other.0[word])))
    }

    fn union(self, other: Self) -> Self {
        self.combine(other, |left, right| left | right)
    }

    fn intersects(self, other: Self) -> bool {
        self.combine(other, |left, right| left & right) != Self::default()
    }
}

/// `starts` are the function's `llvm.lifetime.start` calls. Where there is a guard, arrays lie next to it, so they share only
/// with each other.
pub fn share_slots(editor: &mut Editor<'_>, analyses: &Analyses, starts: &[Inst], has_guard: bool) {
    let function = editor.function();
    let started = starts.iter().filter_map(|&marker| function.operand(marker, 0).as_inst());
    let mut allocas: Vec<(u64, Inst)> = started
        .filter(|&inst| is_static_alloca(function, inst))
        .filter_map(|inst| Some((function.object_size(inst.into())?, inst)))
        .collect();
    allocas.sort_unstable_by_key(|&(size, inst)| (std::cmp::Reverse(size), inst));
    allocas.dedup();
    allocas.truncate(MAX_ALLOCAS);
    // After a `longjmp`, objects are alive again along no edge.
    if allocas.len() < 2 || function.has_second_returns() {
        return;
    }
    let allocas: Vec<Inst> = allocas.into_iter().map(|(_, inst)| inst).collect();
    let alive_at_start = interference(function, analyses, &allocas);

    // Each colour has its largest alloca, its members, and all that was alive when one of those started.
    let mut colours: Vec<(Inst, Set, Set)> = Vec::new();
    for (index, &alloca) in allocas.iter().enumerate() {
        let (own, met) = (Set::one(index), alive_at_start[index]);
        let fits = |(leader, members, others): &&mut (Inst, Set, Set)| {
            !members.intersects(met)
                && !others.intersects(own)
                && editor[*leader].ty == editor[alloca].ty
                && (!has_guard || is_array(editor.function(), *leader) == is_array(editor.function(), alloca))
        };
        let Some((leader, members, others)) = colours.iter_mut().find(fits) else {
            colours.push((alloca, own, met));
            continue;
        };
        (*members, *others) = (members.union(own), others.union(met));
        if let (Detail::Alloca(ty, first), Detail::Alloca(_, second)) = (editor[*leader].detail, editor[alloca].detail)
        {
            editor.set_detail(*leader, Detail::Alloca(ty, first.max(second)));
        }
        if editor.comes_before(alloca, *leader) {
            editor.move_inst(*leader, Position::Before(alloca));
        }
        editor.replace(alloca, *leader);
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    open: Set,
    used: Set,
}

/// For each alloca, those that may be alive where it comes alive.
fn interference(function: Function<'_>, analyses: &Analyses, allocas: &[Inst]) -> Vec<Set> {
    let mut entering = vec![State::default(); function.block_slots()];
    let mut by_block: Vec<Vec<(Inst, usize)>> = vec![Vec::new(); function.block_slots()];
    for (number, &alloca) in allocas.iter().enumerate() {
        for user in function.users(alloca) {
            if function[user].opcode == Opcode::Phi {
                let first = &mut entering[function.entry().index()];
                first.used = first.used.union(Set::one(number));
            } else {
                by_block[function.block_of(user).index()].push((user, number));
            }
        }
    }
    for events in &mut by_block {
        events
            .sort_by(|left, right| function.comes_before(right.0, left.0).cmp(&function.comes_before(left.0, right.0)));
    }
    let mut alive_at_start = vec![Set::default(); allocas.len()];
    let order = analyses.dominators(&function).reverse_postorder();
    let mut is_due = vec![true; function.block_slots()];
    while order.iter().any(|block| is_due[block.index()]) {
        for &block in order {
            if !std::mem::take(&mut is_due[block.index()]) {
                continue;
            }
            let State { mut open, mut used } = entering[block.index()];
            for &(user, number) in &by_block[block.index()] {
                let own = Set::one(number);
                match function.intrinsic(user) {
                    Some(Intrinsic::LifetimeStart) => open = open.union(own),
                    Some(Intrinsic::LifetimeEnd) => open = open.combine(own, |all, ended| all & !ended),
                    _ => used = used.union(own),
                }
                let alive = open.combine(used, |open, used| open & used);
                if alive.intersects(own) {
                    alive_at_start[number] = alive_at_start[number].union(alive);
                }
            }
            for next in function.successors(block) {
                let known = entering[next.index()];
                entering[next.index()] = State { open: known.open.union(open), used: known.used.union(used) };
                is_due[next.index()] |= entering[next.index()] != known;
            }
        }
    }
    alive_at_start
}
