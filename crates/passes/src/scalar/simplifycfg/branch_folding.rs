//! Folds two conditional branches that have a common destination into one.
//!
//! ```text
//! if (a) goto x;
//! if (b) goto x;    =>    if (a || b) goto x;
//! ```
//!
//! `b` then runs where it did not, and may be poison there, so the `||` is a `select` unless `a` is poison too.

use sloyd_analysis::branch_weights;
use sloyd_analysis::cfg::{Insts, conditional_branch, phis_agree, terminator_of};
use sloyd_ir::{Block, Const, Detail, Flags, Function, Inst, MdKind, Opcode, Position, Value};
use sloyd_target::cost;
use sloyd_transform::{
    ValueMap, add_phi_entries, drop_ub_implying_metadata, may_speculate, set_terminator, set_weights,
};

use super::Cfg;
use super::speculation::is_predictable;

/// Two branches in a row that share a destination. An edge is 0 for true and 1 for false.
#[derive(Clone, Copy)]
struct BranchPair {
    predecessor: Block,
    block: Block,
    /// The edge of the predecessor's branch that goes to the common destination.
    outer_edge: usize,
    /// The edge of the block's branch that goes there.
    inner_edge: usize,
    common: Block,
    /// The block's other successor.
    other: Block,
}

/// Branch weights, each with that of the way to the common destination first.
#[derive(Clone, Copy)]
struct Weights {
    outer: [u64; 2],
    joined: [u64; 2],
}

impl BranchPair {
    fn of(function: Function<'_>, predecessor: Block, block: Block) -> Option<Self> {
        let (_, outer) = conditional_branch(&function, predecessor)?;
        let (_, inner) = conditional_branch(&function, block)?;
        let outer_edge = usize::from(outer[0] == block);
        let common = outer[outer_edge];
        let inner_edge = inner.iter().position(|&target| target == common)?;
        if inner.contains(&block) || is_predictable(function, terminator_of(&function, predecessor), outer_edge) {
            return None;
        }
        Some(Self { predecessor, block, outer_edge, inner_edge, common, other: inner[1 - inner_edge] })
    }

    /// A branch with no weights counts as even, if the other has some.
    fn weights(self, function: Function<'_>) -> Option<Weights> {
        let weights_of = |block: Block, edge: usize| {
            let weights = branch_weights(function, terminator_of(&function, block))?;
            Some([weights[edge], weights[1 - edge]])
        };
        let outer = weights_of(self.predecessor, self.outer_edge);
        let inner = weights_of(self.block, self.inner_edge);
        if outer.is_none() && inner.is_none() {
            return None;
        }
        let [outer, inner] = [outer, inner].map(|weights| weights.unwrap_or([1, 1]));
        let common = outer[0].saturating_mul(inner[0] + inner[1]).saturating_add(outer[1] * inner[0]);
        Some(Weights { outer, joined: [common, outer[1] * inner[1]] })
    }
}

/// Builds `a || b` or `a && b`, in which `b` may be poison where `a` decides. The weights are those of `a`.
fn build_logical(cfg: &mut Cfg<'_, '_>, opcode: Opcode, a: Value, b: Value, weights: Option<[u64; 2]>) -> Inst {
    if cfg.facts().poison_implies(b, a) {
        return cfg.binary(opcode, Flags::empty(), a, b);
    }
    let select = if opcode == Opcode::Or { cfg.select(a, Const::TRUE, b) } else { cfg.select(a, b, Const::FALSE) };
    if let Some(weights) = weights {
        set_weights(cfg, select, &weights);
    }
    select
}

fn build_not(cfg: &mut Cfg<'_, '_>, condition: Value) -> Inst {
    cfg.binary(Opcode::Xor, Flags::empty(), condition, Const::TRUE)
}

/// The opposite of a condition whose branch is about to get another. A new instruction is annotated like `origin`.
fn invert_condition(cfg: &mut Cfg<'_, '_>, condition: Value, origin: Inst) -> Value {
    if let Some(compare) = condition.as_inst()
        && let Some(predicate) = cfg.predicate(compare)
        && cfg.has_one_use(compare)
    {
        cfg.set_detail(compare, Detail::Compare(predicate.inverse()));
        return condition;
    }
    let inverse = build_not(cfg, condition);
    cfg.copy_attachments(origin, inverse, |kind| kind == MdKind::ANNOTATION);
    inverse.into()
}

/// A block that computes its condition cheaply is copied into a predecessor with which it shares a destination.
pub fn fold_branch_to_common_destination(cfg: &mut Cfg<'_, '_>, block: Block) -> bool {
    let Some((pair, insts)) = find_foldable_pair(cfg, block) else { return false };
    let branch = terminator_of(cfg, pair.predecessor);
    let inner_branch = terminator_of(cfg, block);
    let weights = pair.weights(cfg.function());
    // The joined branch has the same successors as the block's, in the same order.
    let in_order = |[common, other]: [u64; 2]| if pair.inner_edge == 0 { [common, other] } else { [other, common] };

    cfg.build_before(branch);
    let mut first = cfg.operand(branch, 0);
    if pair.outer_edge != pair.inner_edge {
        first = invert_condition(cfg, first, inner_branch);
    }
    let mut copies = ValueMap::default();
    for inst in insts {
        let copy = cfg.duplicate(inst, Position::Before(branch));
        copies.adapt(cfg, copy);
        copies.set(inst, copy);
        drop_ub_implying_metadata(cfg, copy);
        cfg.take_name(copy, inst);
    }
    let second = copies.get(cfg.operand(inner_branch, 0));
    let opcode = if pair.inner_edge == 0 { Opcode::Or } else { Opcode::And };
    let joined = build_logical(cfg, opcode, first, second, weights.map(|weights| in_order(weights.outer)));
    cfg.set_name(joined, "or.cond");
    cfg.copy_attachments(inner_branch, joined, |kind| kind == MdKind::ANNOTATION);

    // The edge to the other successor is new, so its phis get what the block gave them, in terms of the copies.
    add_phi_entries(cfg, pair.predecessor, pair.other, block, |value| copies.get(value));
    cfg.set_operand(branch, 0, joined);
    for index in 1..3 {
        let target = cfg.operand(inner_branch, index);
        cfg.set_operand(branch, index, target);
    }
    if let Some(weights) = weights {
        set_weights(cfg, branch, &in_order(weights.joined));
    }
    true
}

/// Also gives the instructions to be copied.
fn find_foldable_pair(cfg: &Cfg<'_, '_>, block: Block) -> Option<(BranchPair, Insts)> {
    const MAX_INSTRUCTIONS: usize = 7;
    let function = cfg.function();
    let test = conditional_branch(&function, block)?.0.as_inst()?;
    let opcode = function[test].opcode;
    let is_simple = opcode.is_compare() || opcode.is_binary() || matches!(opcode, Opcode::Select | Opcode::Trunc);
    if !is_simple || function.block_of(test) != block || !function.has_one_use(test) {
        return None;
    }
    if function.phis(block).next().is_some() {
        return None;
    }
    let mut pairs = function.predecessors(block).filter_map(|from| BranchPair::of(function, from, block)).peekable();
    pairs.peek()?;
    let mut insts = Insts::new();
    for inst in function.insts(block).take_while(|&inst| !function[inst].opcode.is_terminator()) {
        let is_local = function.uses(inst).all(|slot| function.use_block(slot) == block);
        if insts.len() == MAX_INSTRUCTIONS || !is_local || !may_speculate(function, inst) {
            return None;
        }
        insts.push(inst);
    }
    let mut pairs = pairs.filter(|pair| phis_agree(&function, pair.common, pair.predecessor, block));
    let pair = pairs.next()?;
    // Each predecessor that can be folded will get its own copy.
    let bonus = insts.iter().filter(|&&inst| inst != test && cost(function, inst) > 0).count();
    if bonus > 0 && bonus * (1 + pairs.count()) > cfg.options.bonus as usize {
        return None;
    }
    Some((pair, insts))
}

/// A block that holds only a branch joins a predecessor with which it shares a destination. Where the phis there tell
/// the two ways apart, a `select` does.
pub fn fold_lone_branch_into_predecessor(cfg: &mut Cfg<'_, '_>, block: Block) -> bool {
    const MAX_PHIS: usize = 3;
    let function = cfg.function();
    if function.first_inst(block) != function.last_inst(block) {
        return false;
    }
    let Some(pair) = function.predecessors(block).find_map(|from| BranchPair::of(function, from, block)) else {
        return false;
    };
    let phis: Insts = function.phis(pair.common).take(MAX_PHIS + 1).collect();
    if phis.len() > MAX_PHIS {
        return false;
    }
    let weights = pair.weights(function);
    let outer_weights = weights.map(|weights| weights.outer);
    let branch = terminator_of(cfg, pair.predecessor);
    cfg.build_before(branch);
    let [first, second] = [(pair.predecessor, pair.outer_edge), (block, pair.inner_edge)].map(|(from, edge)| {
        let condition = cfg.operand(terminator_of(cfg, from), 0);
        if edge == 0 { condition } else { build_not(cfg, condition).into() }
    });
    let joined = build_logical(cfg, Opcode::Or, first, second, outer_weights);
    cfg.set_name(joined, "brmerge");
    for phi in phis {
        let index = cfg.entry_for(phi, pair.predecessor).expect("an entry for each edge");
        let direct = cfg.operand(phi, index);
        let through = cfg.incoming_from(phi, block).expect("an entry for each edge");
        if direct != through {
            let select = cfg.select(first, direct, through);
            let flags = cfg[phi].flags;
            cfg.set_flags(select, flags);
            if let Some(weights) = outer_weights {
                set_weights(cfg, select, &weights);
            }
            cfg.set_operand(phi, index, select);
        }
    }
    let operands = [joined.into(), pair.common.into(), pair.other.into()];
    let branch = set_terminator(cfg, pair.predecessor, Opcode::Br, &operands, block);
    if let Some(weights) = weights {
        set_weights(cfg, branch, &weights.joined);
    }
    true
}
