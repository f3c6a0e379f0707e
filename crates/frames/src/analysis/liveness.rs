//! Which registers and slots hold values that will be read. A copy reads its source only if the result is read.

use super::{Action, Body, Contract, Flow, Node};
use crate::x86::{Places, RBP, SCRATCH};

/// For each node, the places that are live before it. `boundary` gives them for a call or an exit, from those that are
/// live after it; `always` adds to them at any node.
pub(super) fn solve(
    body: &Body,
    boundary: impl Fn(usize, &Node, Places) -> Places,
    always: impl Fn(&Node) -> Places,
) -> Vec<Places> {
    let mut live = vec![Places::NONE; body.nodes.len()];
    // The first pass visits every node; later ones only those after which something has changed.
    let mut seen_after = vec![None; body.nodes.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (id, node) in body.reached().rev() {
            let after = live_after(&live, node);
            if seen_after[id].replace(after) != Some(after) {
                let crosses = node.callee().is_some() || node.is_exit();
                live[id] |= before(body, node, if crosses { boundary(id, node, after) } else { after }) | always(node);
                changed = true;
            }
        }
    }
    live
}

pub(super) fn live_after(live: &[Places], node: &Node) -> Places {
    node.successors().fold(Places::NONE, |after, next| after | live[next])
}

fn before(body: &Body, node: &Node, mut live: Places) -> Places {
    match node.action {
        Action::Nothing => {}
        Action::SetFramePointer => live.set(RBP, false),
        Action::Copy { to, from } => {
            let is_read = live.has(to);
            live.set(to, false);
            live.set(from, is_read || live.has(from));
        }
        Action::Compute => {
            let (reads, writes) = body.frame.slot_effects(&node.effects, node.pointers);
            live = (live - node.effects.writes - writes) | node.effects.reads | reads;
        }
    }
    live - node.pointers.frame_addresses()
}

/// All that a function's code, its callers, its callees and the unwinder may need of its places.
pub struct Needs {
    /// Before each node.
    pub live: Vec<Places>,
    /// For each call and exit.
    pub contracts: Vec<Contract>,
    /// The registers in which the caller has put something.
    pub defined_at_entry: Places,
}

pub(super) fn possible(body: &Body, contract: impl Fn(usize, &Node) -> Contract) -> Vec<Places> {
    let frame = &body.frame;
    let boundary = |id, node: &Node, after: Places| {
        let Contract { reads, keeps, .. } = contract(id, node);
        reads
            | match node.flow {
                Flow::Call { .. } => {
                    let overwritten = (SCRATCH - keeps) | frame.slots_below(node.pointers.rsp.unwrap_or(i32::MIN));
                    (after - overwritten) | frame.stack_arguments(&node.row, node.pointers)
                }
                Flow::Return => keeps,
                _ => after | keeps | frame.red_zone,
            }
    };
    // The rows of an epilogue may still name the slots that it has popped.
    let last_row = std::cell::Cell::new(None);
    solve(body, boundary, |node| match last_row.get() {
        _ if node.is_exit() => Places::NONE,
        Some((row, saves)) if row == node.row => saves,
        _ => {
            let saves = frame.saves(&node.row);
            last_row.set(Some((node.row, saves)));
            saves
        }
    })
}
