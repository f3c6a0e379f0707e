//! How often each instruction of a function runs, and which way its branches go.

use crate::analysis::{Body, Flow, Node, NodeId};
use crate::profile::Profile;

pub struct Weights {
    /// For each node, its runs in one call of the function.
    pub frequencies: Vec<f64>,
    /// For each conditional branch, the chance that it is taken.
    pub taken: Vec<f64>,
}

const DOOMED: f64 = 0.001;
const LOOPS: f64 = 0.8;
const CALLS: f64 = 0.35;

impl Weights {
    /// `counts` are those of the function's instructions, and the first is not zero.
    pub fn measured(body: &Body, profile: &Profile, counts: &[u64]) -> Self {
        let chance = |node: &Node| {
            let Flow::Branch { taken, .. } = node.flow else { return 0.0 };
            // The other edge is known by its target too, which may lie behind padding.
            let edges = profile.edges(node.address());
            let is_taken = |to: Option<u64>| to.is_none_or(|to| to == body.nodes[taken].address());
            let taken: u64 = edges.iter().filter(|edge| is_taken(edge.0)).map(|edge| edge.1).sum();
            match edges.iter().map(|edge| edge.1).sum::<u64>() {
                0 => 0.5,
                total => taken as f64 / total as f64,
            }
        };
        let mut frequencies: Vec<_> = counts.iter().map(|&count| count as f64 / counts[0] as f64).collect();
        frequencies.resize(body.nodes.len(), 0.0);
        Self { frequencies, taken: body.nodes.iter().map(chance).collect() }
    }

    pub fn estimated(body: &Body) -> Self {
        const ROUNDS: usize = 8;
        let taken: Vec<_> = body.nodes.iter().map(|node| guess(body, node)).collect();
        let (mut frequencies, mut arriving) = (vec![0.0; taken.len()], vec![0.0; taken.len()]);
        arriving[0] = 1.0;
        for _ in 0..ROUNDS {
            for (id, node) in body.reached() {
                let flow = std::mem::take(&mut arriving[id]);
                frequencies[id] += flow;
                match node.flow {
                    Flow::Branch { taken: target, fallen } => {
                        arriving[target] += flow * taken[id];
                        arriving[fallen] += flow * (1.0 - taken[id]);
                    }
                    Flow::Next(next) | Flow::Jump(next) | Flow::Call { next: Some(next), .. } => arriving[next] += flow,
                    _ => {}
                }
            }
        }
        Self { frequencies, taken }
    }
}

fn guess(body: &Body, node: &Node) -> f64 {
    let Flow::Branch { taken, fallen } = node.flow else { return 0.0 };
    let either_way = |test: &dyn Fn(NodeId) -> bool, chance: f64| match (test(taken), test(fallen)) {
        (true, false) => Some(chance),
        (false, true) => Some(1.0 - chance),
        _ => None,
    };
    let calls = |start: NodeId| {
        let end = body.nodes[start..].iter().find(|node| !matches!(node.flow, Flow::Next(_)));
        end.is_some_and(|end| matches!(end.flow, Flow::Call { .. }))
    };
    either_way(&|target| !body.nodes[target].can_return, DOOMED)
        .or_else(|| (taken < fallen).then_some(LOOPS))
        .or_else(|| either_way(&calls, CALLS))
        .unwrap_or(0.5)
}
