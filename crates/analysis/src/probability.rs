//! Branch probabilities: from profile weights, or else by static heuristics in the manner of Ball and Larus.
//!
//! The first of these that applies to a terminator decides:
//!
//! 1. Its `branch_weights`.
//! 2. Where its edges lead: a path that is bound to end in `unreachable`, to unwind or to call a `cold` function is
//!    rare, and so is leaving a loop.
//! 3. What it compares: pointers, floats and integers are seldom equal, integers seldom negative, floats seldom NaN.

use sloyd_ir::{AttrKind, Block, Context, DomTree, Function, Inst, Loops, Md, MdKind, Opcode, Predicate, Value};

use crate::Inspect;

/// Weights of blocks, relative to one of which nothing is known.
const USUAL: f64 = 1.0;
const COLD: f64 = 1.0 / 16.0;
const HARDLY_EVER: f64 = 1.0 / (1 << 20) as f64;
/// The weight of leaving a loop, against staying in it.
const LOOP_EXIT: f64 = 1.0 / 31.0;
/// The probability of the likelier outcome of a comparison.
const LIKELY: f64 = 0.625;

pub struct BranchProbabilities {
    /// Each block's part of `edges`.
    spans: Vec<std::ops::Range<usize>>,
    edges: Vec<f64>,
}

impl BranchProbabilities {
    pub fn new(function: Function<'_>, dominators: &DomTree, loops: &Loops) -> Self {
        let block_weights = block_weights(function, dominators);
        let mut found = Self { spans: vec![0..0; function.block_slots()], edges: Vec::new() };
        for &block in dominators.reverse_postorder() {
            let weights = edge_weights(function, loops, &block_weights, block);
            let total: f64 = weights.iter().sum();
            found.spans[block.index()] = found.edges.len()..found.edges.len() + weights.len();
            found.edges.extend(weights.iter().map(|weight| weight / total));
        }
        found
    }

    /// Those of a reachable block's edges, in the order of its successors. They add up to one.
    pub fn of(&self, block: Block) -> &[f64] {
        &self.edges[self.spans[block.index()].clone()]
    }
}

/// A block is as rare as what it holds, or as the least rare of its successors.
fn block_weights(function: Function<'_>, dominators: &DomTree) -> Vec<f64> {
    let mut weights = vec![USUAL; function.block_slots()];
    for &block in dominators.reverse_postorder().iter().rev() {
        let own = |inst: Inst| match function[inst].opcode {
            Opcode::Unreachable => HARDLY_EVER,
            opcode if opcode.is_pad() => HARDLY_EVER,
            _ if function.call(inst).is_some_and(|call| call.has_attr(AttrKind::Cold)) => COLD,
            _ => USUAL,
        };
        let ahead = function.successors(block).map(|to| weights[to.index()]).reduce(f64::max).unwrap_or(USUAL);
        weights[block.index()] = function.insts(block).map(own).fold(ahead, f64::min);
    }
    weights
}

fn edge_weights(function: Function<'_>, loops: &Loops, block_weights: &[f64], block: Block) -> Vec<f64> {
    let branch = crate::cfg::terminator_of(&function, block);
    if let Some(stated) = branch_weights(function, branch)
        && stated.iter().any(|&weight| weight > 0)
    {
        return stated.into_iter().map(|weight| weight as f64).collect();
    }
    let leaves_loop = |to: Block| loops.innermost(block).is_some_and(|around| !loops.contains(around, to));
    let by_target = |to: Block| block_weights[to.index()] * if leaves_loop(to) { LOOP_EXIT } else { 1.0 };
    let weights: Vec<f64> = function.successors(block).map(by_target).collect();
    if let Some((condition, _)) = crate::cfg::conditional_branch(&function, block)
        && weights[0] == weights[1]
        && let Some(probability) = probability_of(function, condition)
    {
        return vec![probability, 1.0 - probability];
    }
    weights
}

/// How likely a comparison is to hold.
fn probability_of(function: Function<'_>, condition: Value) -> Option<f64> {
    let likely_if = |is_likely: bool| Some(if is_likely { LIKELY } else { 1.0 - LIKELY });
    if let Some(compare) = function.as_op(condition, Opcode::FCmp) {
        return match function.predicate(compare)? {
            Predicate::FOrd => Some(1.0 - HARDLY_EVER),
            Predicate::FUno => Some(HARDLY_EVER),
            Predicate::FOeq | Predicate::FUeq => likely_if(false),
            Predicate::FOne | Predicate::FUne => likely_if(true),
            _ => None,
        };
    }
    let (predicate, a, b) = function.as_icmp(condition)?;
    if function.type_of(a).is_ptr() {
        return if predicate.is_equality() { likely_if(predicate == Predicate::Ne) } else { None };
    }
    // One bit is as often set as clear.
    if function.with_constant(a, Opcode::And).is_some_and(|(_, mask)| mask.is_power_of_two()) {
        return None;
    }
    match (predicate, function.as_int(b)?.to_i64()?) {
        (Predicate::Eq, -1 | 0) | (Predicate::Slt, 0 | 1) => likely_if(false),
        (Predicate::Ne | Predicate::Sgt, -1 | 0) => likely_if(true),
        _ => None,
    }
}

pub(crate) fn number(cx: &Context, md: Md) -> Option<u64> {
    cx.md_int(md)?.to_u64()
}

/// The weight of each edge of a terminator, or of each arm of a `select`. They are scaled to fit 32 bits.
pub fn branch_weights(function: Function<'_>, inst: Inst) -> Option<Vec<u64>> {
    let fields = tagged(function.cx, function.attachment(inst, MdKind::PROF)?, "branch_weights")?;
    let mut weights: Vec<u64> = fields.iter().filter_map(|&weight| number(function.cx, weight)).collect();
    let excess = 32_u32.saturating_sub(weights.iter().max()?.leading_zeros());
    weights.iter_mut().for_each(|weight| *weight >>= excess);
    let edges = function.operands(inst).iter().filter(|operand| operand.as_block().is_some()).count();
    if weights.len() == if function[inst].opcode.is_terminator() { edges } else { 2 } { Some(weights) } else { None }
}

/// The fields of a node after the first, if that is this string.
pub(crate) fn tagged<'a>(cx: &'a Context, node: Md, tag: &str) -> Option<&'a [Md]> {
    let (&first, rest) = cx.md_fields(node).split_first()?;
    (cx.md_string(first)? == tag.as_bytes()).then_some(rest)
}
