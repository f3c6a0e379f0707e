//! Orders the nodes, by a topological sort of the dependence graph.
//!
//! In a vector loop each node runs for all lanes before the next starts. That is right exactly if the order respects every
//! dependence whose distance is less than the width, so statements may change places:
//!
//! ```text
//! a[i] *= c[i];                 t = a[i + 1 : i + 5];
//! b[i] += a[i + 1];      =>     a[i : i + 4] *= c[i : i + 4];  b[i : i + 4] += t;
//! ```
//!
//! A recurrence follows the value that it carries, and all that could do harm follows the exit test. Where there is a
//! cycle, the width is lowered until its longest dependence no longer counts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use sloyd_ir::Function;

use super::plan::{Group, NodeId, Op, Plan, Refusal, Widening};
use super::shape::BodyGraph;

pub(super) const MAX_WIDTH: u32 = 256;

struct Edge {
    from: NodeId,
    to: NodeId,
    distance: u64,
}

/// Sets the schedule, with those of the groups that it allows, and gives the greatest width for which it is right.
pub(super) fn schedule(
    function: Function<'_>,
    graph: &BodyGraph<'_>,
    plan: &mut Plan,
    is_live: &[bool],
    groups: Vec<Group>,
) -> Result<u32, Refusal> {
    let mut leaders: Vec<NodeId> = plan.ids().collect();
    let mut edges = value_edges(plan, is_live);
    if sort(&edges, &leaders, is_live, 2).is_none() {
        return Err(Refusal(
            "NonReductionValue",
            "a value passes from one iteration to the next, and is no induction or reduction that may be reordered",
        ));
    }
    edges.extend(memory_edges(function, graph, plan, is_live));
    if sort(&edges, &leaders, is_live, 2).is_none() {
        return Err(Refusal(
            "UnsafeDep",
            "an iteration may access memory that the one before it writes, or reads and this one writes",
        ));
    }
    if let Some(test) = plan.ids().find(|&id| plan[id].op == Op::ExitTest) {
        let harmful = plan.ids().filter(|&id| is_live[id.0] && !plan[id].is_speculatable);
        edges.extend(harmful.map(|to| Edge { from: test, to, distance: 0 }));
    }
    let mut width = MAX_WIDTH;
    let mut order = loop {
        match sort(&edges, &leaders, is_live, width) {
            Some(order) => break order,
            None if width > 2 => width = next_width(&edges, width),
            None => {
                return Err(Refusal(
                    "UnsafeEarlyExit",
                    "its exit depends on memory that may not be there past the exit",
                ));
            }
        }
    };
    for group in groups {
        let mut merged = leaders.clone();
        for member in group.accesses() {
            merged[plan.accesses[member].node.0] = plan.accesses[group.leader()].node;
        }
        if let Some(grouped) = sort(&edges, &merged, is_live, width) {
            (order, leaders) = (grouped, merged);
            for member in group.accesses() {
                plan.accesses[member].widening = Widening::Interleaved(plan.groups.len());
            }
            plan.groups.push(group);
        }
    }
    plan.schedule = order;
    Ok(width)
}

/// The greatest lower width at which another edge does not count.
fn next_width(edges: &[Edge], width: u32) -> u32 {
    let longest = edges.iter().map(|edge| edge.distance).filter(|&distance| distance < width.into()).max();
    1 << longest.unwrap_or(0).max(2).ilog2()
}

fn value_edges(plan: &Plan, is_live: &[bool]) -> Vec<Edge> {
    let mut edges = Vec::new();
    for to in plan.ids().filter(|&id| is_live[id.0] && plan[id].op != Op::Accumulator) {
        edges.extend(plan[to].inputs().map(|from| Edge { from, to, distance: 0 }));
    }
    edges
}

fn memory_edges(function: Function<'_>, graph: &BodyGraph<'_>, plan: &Plan, is_live: &[bool]) -> Vec<Edge> {
    let mut edges = Vec::new();
    for dependence in &plan.memory.dependences {
        let ends = [dependence.from, dependence.to];
        let [from, to] = ends.map(|access| plan.accesses[access].node);
        let [a, b] = ends.map(|access| {
            graph.position(function.block_of(plan.memory.accesses[access].inst)).expect("it is in the loop")
        });
        let cannot_happen = dependence.distance >= plan.count.most
            || dependence.distance == 0 && dependence.is_exact && graph.are_exclusive(a, b);
        if is_live[from.0] && is_live[to.0] && !cannot_happen {
            edges.push(Edge { from, to, distance: dependence.distance });
        }
    }
    edges
}

/// Kahn's algorithm, which keeps the original order where it can. A node with another leader comes right after that.
fn sort(edges: &[Edge], leaders: &[NodeId], is_live: &[bool], width: u32) -> Option<Vec<NodeId>> {
    let mut waiting = vec![0_u32; leaders.len()];
    let mut successors = vec![Vec::new(); leaders.len()];
    for edge in edges.iter().filter(|edge| edge.distance < width.into()) {
        waiting[leaders[edge.to.0].0] += 1;
        successors[leaders[edge.from.0].0].push(leaders[edge.to.0]);
    }
    let live = (0..leaders.len()).filter(|&index| is_live[index]).map(NodeId);
    let (heads, followers): (Vec<NodeId>, Vec<NodeId>) = live.partition(|&id| leaders[id.0] == id);
    let mut ready: BinaryHeap<Reverse<NodeId>> =
        heads.iter().filter(|id| waiting[id.0] == 0).map(|&id| Reverse(id)).collect();
    let mut order = Vec::new();
    while let Some(Reverse(id)) = ready.pop() {
        order.push(id);
        order.extend(followers.iter().filter(|follower| leaders[follower.0] == id));
        for &next in &successors[id.0] {
            waiting[next.0] -= 1;
            if waiting[next.0] == 0 {
                ready.push(Reverse(next));
            }
        }
    }
    if order.len() == heads.len() + followers.len() { Some(order) } else { None }
}
