//! Forwarding of empty blocks: the edges into a block that holds only phis and a branch go straight to its successor.
//!
//! ```text
//! a, b -> empty: %x = phi [1, a], [2, b]
//! empty, c -> next: phi [%x, empty], [3, c]    =>    a, b, c -> next: phi [1, a], [2, b], [3, c]
//! ```
//!
//! A predecessor that already leads to the successor, with other values for its phis, keeps the block for itself.

use sloyd_analysis::cfg::{Blocks, distinct, phi_translate, terminator_of, unconditional_successor};
use sloyd_ir::{Block, Body, Inst, MdKind, Opcode, Value};
use sloyd_transform::{each_phi, redirect_edges};

use super::Cfg;

pub fn forward_empty_block(cfg: &mut Cfg<'_, '_>, block: Block) -> bool {
    let Some(target) = successor_if_empty(cfg, block) else { return false };
    if target == block || block == cfg.entry() || cfg.is_address_taken(block) {
        return false;
    }
    let sources: Blocks = cfg.predecessors(block).collect();
    // Loop passes want a header's one preheader and one latch.
    if cfg.options.keep_loops && sources.len() > 1 && (cfg.is_loop_header(block) || cfg.is_loop_header(target)) {
        return false;
    }
    if !cfg.phis(block).all(|phi| only_feeds_phis_of(cfg, phi, target))
        || sources.iter().any(|&from| cfg[terminator_of(cfg, from)].opcode == Opcode::CallBr)
    {
        return false;
    }
    // The edges would move again when the target is forwarded in turn.
    if successor_if_empty(cfg, target).is_some() {
        let resident = cfg.predecessors(target).take(sources.len()).count();
        if !cfg.may_move_edges(sources.len(), resident) {
            return false;
        }
    }
    let conflicting = distinct(sources.iter().copied().filter(|&from| conflicts(cfg, from, block, target)));
    match conflicting[..] {
        [] => forward_all(cfg, block, target, &sources),
        [kept] if may_forward_all_but(cfg, block, target, kept, &sources) => {
            forward_all_but(cfg, block, target, kept, &sources);
        }
        _ => return false,
    }
    true
}

fn successor_if_empty(body: &Body, block: Block) -> Option<Block> {
    let terminator = terminator_of(body, block);
    if body.previous(terminator).is_some_and(|last| body[last].opcode != Opcode::Phi) {
        return None;
    }
    unconditional_successor(body, block)
}

/// Whether a phi is used only by the phis of `target`, on the edge from its own block.
fn only_feeds_phis_of(body: &Body, phi: Inst, target: Block) -> bool {
    body.uses(phi).all(|slot| {
        let user = body.user(slot);
        body[user].opcode == Opcode::Phi && body.block_of(user) == target && body.use_block(slot) == body.block_of(phi)
    })
}

/// Whether `from` also leads to `target` directly, and gives one of its phis another value than through `block`.
fn conflicts(body: &Body, from: Block, block: Block, target: Block) -> bool {
    let terminator = terminator_of(body, from);
    // That spares the search of a wide phi.
    if body[terminator].opcode == Opcode::Br && !body.operands(terminator).contains(&target.into()) {
        return false;
    }
    for phi in body.phis(target) {
        let Some(direct) = body.incoming_from(phi, from) else { return false };
        let through = body.incoming_from(phi, block).expect("an entry for each edge");
        if direct != phi_translate(body, through, from, block) {
            return true;
        }
    }
    false
}

/// Replaces the entry for `block` in each phi of `target` by one for each of the edges from `sources`. That from
/// `kept` goes on coming through `block`.
fn expand_phi_entries(cfg: &mut Cfg<'_, '_>, block: Block, target: Block, sources: &[Block], kept: Option<Block>) {
    each_phi(cfg, target, |editor, phi| {
        let index = editor.entry_for(phi, block).expect("an entry for each edge");
        let value = editor.operand(phi, index);
        editor.remove_incoming(phi, index);
        let entries: smallvec::SmallVec<[(Value, Block); 4]> = match editor.as_op(value, Opcode::Phi) {
            Some(inner) if editor.block_of(inner) == block => editor.incoming(inner).collect(),
            _ => sources.iter().map(|&from| (value, from)).collect(),
        };
        let mut kept_value = None;
        for (value, from) in entries {
            if Some(from) == kept {
                kept_value = Some(value);
            } else {
                editor.push_incoming(phi, value, from);
            }
        }
        if let Some(value) = kept_value {
            editor.push_incoming(phi, value, block);
        }
    });
}

fn forward_all(cfg: &mut Cfg<'_, '_>, block: Block, target: Block, sources: &[Block]) {
    if let Some(hints) = cfg.attachment(terminator_of(cfg, block), MdKind::LOOP) {
        for &from in sources {
            let branch = terminator_of(cfg, from);
            // Hints are about every loop that their branch closes.
            let closes_another =
                cfg.successors(from).any(|other| other != block && other != target && cfg.is_loop_header(other));
            if cfg.attachment(branch, MdKind::LOOP).is_none() && !closes_another {
                cfg.set_attachment(branch, MdKind::LOOP, hints);
            }
        }
    }
    expand_phi_entries(cfg, block, target, sources, None);
    cfg.replace_uses(block, target);
    if cfg.name(target).is_empty() {
        cfg.take_name(target, block);
    }
    cfg.erase_block(block);
}

/// It pays if it removes the block's phis. A loop is left with the edges that it has.
fn may_forward_all_but(cfg: &Cfg<'_, '_>, block: Block, target: Block, kept: Block, sources: &[Block]) -> bool {
    cfg.phis(block).next().is_some()
        && sources.iter().any(|&from| from != kept)
        && !cfg.is_loop_header(block)
        && !cfg.is_loop_header(target)
        && cfg.attachment(terminator_of(cfg, block), MdKind::LOOP).is_none()
}

fn forward_all_but(cfg: &mut Cfg<'_, '_>, block: Block, target: Block, kept: Block, sources: &[Block]) {
    expand_phi_entries(cfg, block, target, sources, Some(kept));
    each_phi(cfg, block, |editor, phi| editor.erase(phi));
    for from in distinct(sources.iter().copied()) {
        if from != kept {
            redirect_edges(cfg, from, block, target);
        }
    }
}
