//! Which registers and slots hold values that will be read: backward dataflow over a function's skeleton. A copy reads
//! its source only if the result is read.

use super::Contract;
use super::skeleton::{Crossing, Passage, Skeleton};
use crate::x86::{Places, SCRATCH};

/// For each node, the places that are live before it. `boundary` gives them for a call or an exit, from its index and
/// those that are live after it. `with_exposed` adds what the unwinder and unseen code may read.
pub(super) fn solve(
    skeleton: &Skeleton,
    boundary: impl Fn(usize, &Crossing, Places) -> Places,
    with_exposed: bool,
) -> Vec<Places> {
    let mut live = vec![Places::NONE; skeleton.steps.len()];
    // The first pass visits every node; later ones only those after which something has changed.
    let mut seen_after = vec![None; skeleton.steps.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        let mut crossings = skeleton.crossings.iter().enumerate().rev().peekable();
        for (id, step) in skeleton.steps.iter().enumerate().rev().filter(|(_, step)| step.is_reached) {
            let crossing = crossings.next_if(|(_, crossing)| crossing.node == id);
            let after = skeleton.live_after(&live, id);
            if seen_after[id].replace(after) == Some(after) {
                continue;
            }
            live[id] |= step.before(crossing.map_or(after, |(index, crossing)| boundary(index, crossing, after)));
            if with_exposed {
                live[id] |= step.exposed;
            }
            changed = true;
        }
    }
    live
}

/// All that a function's code, its callers, its callees and the unwinder may need of its places.
pub struct Needs {
    /// Before each node.
    pub live: Vec<Places>,
    /// For each call and exit.
    pub contracts: Vec<Contract>,
}

/// `contracts` has one for each crossing.
pub(super) fn possible(skeleton: &Skeleton, contracts: &[Contract]) -> Vec<Places> {
    let boundary = |index: usize, crossing: &Crossing, after: Places| {
        let Contract { reads, keeps, .. } = contracts[index];
        reads
            | match crossing.passage {
                Passage::Call { below, arguments } => (after - (SCRATCH - keeps) - below) | arguments,
                Passage::Return => keeps,
                Passage::TailCall | Passage::TailCallOrJump => after | keeps | skeleton.red_zone,
            }
    };
    solve(skeleton, boundary, true)
}
