//! Folds a branch whose outcome the way into its block decides. It is jump threading for the simplest cases.
//!
//! ```text
//! if (x < 5) { if (x < 9) f(); }              =>  if (x < 5) f();
//! a -> b: br (phi [true, a], ...), %t, %f     =>  a -> a copy of b: br %t
//! ```

use sloyd_analysis::Inspect;
use sloyd_analysis::cfg::{Blocks, conditional_branch, distinct, inner_insts, phi_translate, terminator_of};
use sloyd_ir::{Block, ConstKind, Function, Opcode, Value};
use sloyd_transform::{may_duplicate, may_thread, set_branch, set_terminator, thread_edge};

use super::Cfg;

/// The most instructions that are copied for one edge.
const MAX_THREADED_SIZE: usize = 10;

/// The branch of the only predecessor has decided this one.
pub fn fold_implied_branch(cfg: &mut Cfg<'_, '_>, block: Block) -> bool {
    if let Some(predecessor) = cfg.single_predecessor(block)
        && let Some((premise, [if_premise, _])) = conditional_branch(cfg, predecessor)
        && let Some((condition, [if_true, if_false])) = conditional_branch(cfg, block)
        && let Some(outcome) = cfg.facts().implies(premise, if_premise == block, condition)
    {
        set_branch(cfg, block, if outcome { if_true } else { if_false });
        return true;
    }
    false
}

/// A short block whose condition is known on one edge into it is copied for that edge.
pub fn thread_known_condition(cfg: &mut Cfg<'_, '_>, block: Block) -> bool {
    let function = cfg.function();
    let Some((from, target)) = decided_edge(function, block) else { return false };
    // Going round the header of a loop would give the loop a second way in.
    if !is_cheap_to_copy(function, block) || cfg.predecessors(block).nth(2).is_some() && cfg.is_loop_header(block) {
        return false;
    }
    let settings = cfg.settings;
    thread_edge(cfg, settings, from, block, target);
    true
}

/// A predecessor that decides the block's branch, and where that then goes.
fn decided_edge(function: Function<'_>, block: Block) -> Option<(Block, Block)> {
    let (condition, [if_true, if_false]) = conditional_branch(&function, block)?;
    let is_local = condition.as_inst().is_some_and(|inst| function.block_of(inst) == block);
    if is_local && (function.opcode(condition) != Some(Opcode::Phi) || !function.has_one_use(condition)) {
        return None;
    }
    function.predecessors(block).find_map(|from| {
        let outcome = if is_local {
            function.as_int(phi_translate(&function, condition, from, block))?.is_one()
        } else {
            let (tested, targets) = conditional_branch(&function, from)?;
            if tested != condition || targets[0] == targets[1] {
                return None;
            }
            targets[0] == block
        };
        let target = if outcome { if_true } else { if_false };
        if target != block && may_thread(&function, from, block) { Some((from, target)) } else { None }
    })
}

/// Whether it is short, and a copy of it needs no new phis.
fn is_cheap_to_copy(function: Function<'_>, block: Block) -> bool {
    let is_local_user = |user| function.block_of(user) == block && function[user].opcode != Opcode::Phi;
    inner_insts(&function, block).nth(MAX_THREADED_SIZE).is_none()
        && function.insts(block).all(|inst| may_duplicate(function, inst) && function.users(inst).all(is_local_user))
}

/// An `indirectbr` needs each target once, and none if it can only go one way.
pub fn simplify_indirect_branch(cfg: &mut Cfg<'_, '_>, block: Block) -> bool {
    let address = cfg.operand(terminator_of(cfg, block), 0);
    let named = address.as_const().and_then(|address| match cfg.cx.const_kind(address) {
        ConstKind::BlockAddress(function, token) if function == cfg.id => cfg.block_for_token(token),
        _ => None,
    });
    let mut targets: Blocks = distinct(cfg.successors(block));
    targets.retain(|target| cfg.is_address_taken(*target) && named.is_none_or(|named| named == *target));
    match targets[..] {
        [] => _ = set_terminator(cfg, block, Opcode::Unreachable, &[], block),
        [only] => set_branch(cfg, block, only),
        _ if targets.len() < cfg.successors(block).count() => {
            let operands: Vec<Value> = [address].into_iter().chain(targets.into_iter().map(Value::from)).collect();
            set_terminator(cfg, block, Opcode::IndirectBr, &operands, block);
        }
        _ => return false,
    }
    true
}
