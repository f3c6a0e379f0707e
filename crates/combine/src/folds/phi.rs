//! Phis that are dead, repeat another value, or spell out a branch's condition.

use sloyd_analysis::{Effects, Inspect};
use sloyd_ir::{Block, Const, Inst, Opcode, Value};
use smallvec::{SmallVec, smallvec};

use crate::combiner::{Combiner, Rewrite};

/// Webs of phis are followed up to this size.
const MAX_WEB: usize = 16;
/// Only this many of a block's phis are compared with each other.
const MAX_SIBLINGS: usize = 64;

/// A phi that only feeds other phis like it, or one instruction that only feeds it.
pub fn dead_cycle(combiner: &mut Combiner<'_, '_>, phi: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let mut web: SmallVec<[Inst; MAX_WEB]> = smallvec![phi];
    let mut next = 0;
    while let Some(&member) = web.get(next) {
        for user in function.users(member) {
            let is_step = || {
                next == 0
                    && function.has_one_use(phi)
                    && function.users(user).all(|only| only == phi)
                    && function.is_removable(user)
            };
            if !web.contains(&user) {
                (web.len() < MAX_WEB && (function[user].opcode == Opcode::Phi || is_step())).then(|| web.push(user))?;
            }
        }
        next += 1;
    }
    for &member in &web {
        let poison = combiner.cx.poison(combiner[member].ty);
        combiner.replace_uses(member, poison);
    }
    Some(Rewrite::Changed)
}

/// A web of phis into which only one value flows.
pub fn single_source(combiner: &mut Combiner<'_, '_>, phi: Inst) -> Option<Rewrite> {
    let mut web: SmallVec<[Inst; MAX_WEB]> = smallvec![phi];
    let mut next = 0;
    let mut source = None;
    while let Some(&member) = web.get(next) {
        for &value in combiner.operands(member) {
            match combiner.as_op(value, Opcode::Phi) {
                Some(inner) if web.contains(&inner) => {}
                Some(inner) if web.len() < MAX_WEB => web.push(inner),
                None if source.is_none_or(|known| known == value) => source = Some(value),
                _ => return None,
            }
        }
        next += 1;
    }
    source.filter(|&source| combiner.simplifier().is_available_at_phi(source, phi)).map(Rewrite::Replace)
}

/// Where a phi is only compared with zero, any value that is not zero is as good as another.
pub fn only_tested(combiner: &mut Combiner<'_, '_>, phi: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let function = combiner.function();
    let is_zero_test = |user: Inst| {
        function[user].flags.is_empty()
            && facts
                .as_icmp(user.into())
                .is_some_and(|(predicate, _, bound)| predicate.is_equality() && facts.is_zero(bound))
    };
    // An `or` of a value that is not zero is not zero either.
    let is_tested = |user: Inst| {
        let is_plain_or = function[user].opcode == Opcode::Or && function[user].flags.is_empty();
        match function.single_use(user) {
            Some(slot) if is_plain_or => is_zero_test(function.user(slot)),
            _ => is_zero_test(user),
        }
    };
    if !function[phi].ty.is_int() || function.users(phi).nth(2).is_some() || !function.users(phi).all(is_tested) {
        return None;
    }
    let known =
        function.operands(phi).iter().copied().find(|&value| facts.int(value).is_some_and(|int| !int.is_zero()));
    let token = known.unwrap_or_else(|| function.cx.int_of(function[phi].ty, 1).into());
    let is_replaceable = |&(value, from): &(Value, Block)| {
        value != token && function.terminator(from).is_some_and(|end| facts.at(end).is_nonzero(value))
    };
    let blocks: SmallVec<[Block; 4]> = function.incoming(phi).filter(is_replaceable).map(|(_, from)| from).collect();
    for index in 0..combiner.operands(phi).len() {
        if blocks.contains(&combiner.incoming_block(phi, index)) {
            combiner.set_operand(phi, index, token);
        }
    }
    (!blocks.is_empty()).then_some(Rewrite::Changed)
}

/// Lists the incoming blocks as the block's first phi does, and then merges the phi with one that is the same.
pub fn duplicate(combiner: &mut Combiner<'_, '_>, phi: Inst) -> Option<Rewrite> {
    let block = combiner.block_of(phi);
    let count = combiner.operands(phi).len();
    let first = combiner.first_inst(block)?;
    let mut rewrite = None;
    for index in 0..count {
        let wanted = combiner.incoming_block(first, index);
        let found = combiner.incoming_block(phi, index);
        if wanted != found {
            let other = (index..count).find(|&other| combiner.incoming_block(phi, other) == wanted)?;
            combiner.swap_operands(phi, index, other);
            combiner.set_incoming_block(phi, index, wanted);
            combiner.set_incoming_block(phi, other, found);
            rewrite = Some(Rewrite::Changed);
        }
    }
    let is_same = |&other: &Inst| {
        other != phi
            && combiner[other].flags == combiner[phi].flags
            && combiner.incoming(other).eq(combiner.incoming(phi))
    };
    combiner.phis(block).take(MAX_SIBLINGS).find(is_same).map(|twin| Rewrite::Replace(twin.into())).or(rewrite)
}

/// A phi of constants, each of which is the value that a dominating branch or switch found on the way to it.
pub fn spells_condition(combiner: &mut Combiner<'_, '_>, phi: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let block = combiner.block_of(phi);
    if !function.operands(phi).iter().all(|&value| function.as_int(value).is_some()) {
        return None;
    }
    let dominators = combiner.facts().dominators();
    let fork = dominators.idom(block)?;
    let (end, operands) = function.terminator(fork).map(|end| (end, function.operands(end)))?;
    let condition = *operands.first().filter(|&&condition| function.type_of(condition) == function[phi].ty)?;
    let target = |constant: Const| match function[end].opcode {
        Opcode::Br => operands[if constant == Const::TRUE { 1 } else { 2 }].as_block(),
        Opcode::Switch => operands[2..].chunks(2).find(|case| case[0] == constant)?[1].as_block(),
        _ => None,
    };
    let agrees = |is_inverted: bool| {
        function.incoming(phi).all(|(value, from)| {
            let found = function.as_int(value).map(|int| function.cx.int(if is_inverted { int.not() } else { int }));
            found.and_then(target).is_some_and(|to| {
                function.successors(fork).filter(|&other| other == to).count() == 1
                    && if from == fork { to == block } else { dominators.edge_dominates(&function, fork, to, from) }
            })
        })
    };
    if agrees(false) {
        return Some(Rewrite::Replace(condition));
    }
    let place = function.first_insertion_point(block)?;
    if !agrees(true) {
        return None;
    }
    combiner.build_before(place);
    Some(Rewrite::Replace(combiner.build_not(condition)))
}
