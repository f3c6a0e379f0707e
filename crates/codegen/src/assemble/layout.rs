//! Block layout, by Pettis and Hansen's greedy chaining.
//!
//! Edges are taken heaviest first, and each joins the chain that ends in its source to the one that starts with its
//! target. A cycle thus breaks at its lightest edge, which rotates loops. Chains then keep the order of their earliest
//! blocks, with the cold ones last.

use crate::mir::BlockId;

/// A chain whose blocks all run more rarely than this, for one run of the function, is cold.
const COLD: f32 = 1.0 / 500.0;

/// An edge along which control could fall through.
pub struct Edge {
    pub from: BlockId,
    pub to: BlockId,
    pub weight: f32,
}

/// Orders the blocks that have a frequency. The first stays first, and `ranks` are the order that they had.
pub fn lay_out(frequencies: &[Option<f32>], ranks: &[u32], mut edges: Vec<Edge>) -> Vec<BlockId> {
    let count = frequencies.len();
    edges.sort_by(|left, right| right.weight.total_cmp(&left.weight));
    let mut next = vec![None; count];
    let mut has_previous = vec![false; count];
    // For either end of a chain, the other.
    let mut other_end: Vec<usize> = (0..count).collect();
    let is_cold = |block: usize| frequencies[block].is_some_and(|frequency| frequency < COLD);
    for edge in edges {
        let (from, to) = (edge.from.index(), edge.to.index());
        if to == 0 || next[from].is_some() || has_previous[to] || other_end[from] == to || is_cold(from) != is_cold(to)
        {
            continue;
        }
        next[from] = Some(to);
        has_previous[to] = true;
        let (head, tail) = (other_end[from], other_end[to]);
        other_end[head] = tail;
        other_end[tail] = head;
    }
    let chain = |head: usize| std::iter::successors(Some(head), |&block| next[block]);
    let mut heads = Vec::new();
    for head in (0..count).filter(|&block| frequencies[block].is_some() && !has_previous[block]) {
        heads.push((is_cold(head) && head != 0, chain(head).map(|block| ranks[block]).min(), head));
    }
    heads.sort_unstable();
    heads.into_iter().flat_map(|(_, _, head)| chain(head)).map(BlockId::new).collect()
}
