//! Queries on the CFG that need no dominator tree: branches, phi translation, and back edges by depth-first search.

use sloyd_ir::{Block, Body, Function, Inst, Intrinsic, Opcode, Value};
use smallvec::SmallVec;

pub type Blocks = SmallVec<[Block; 8]>;
pub type Insts = SmallVec<[Inst; 8]>;

pub fn terminator_of(body: &Body, block: Block) -> Inst {
    body.terminator(block).expect("a block has a terminator")
}

/// Where a block's unconditional branch goes.
pub fn unconditional_successor(body: &Body, block: Block) -> Option<Block> {
    let end = body.terminator(block).filter(|&end| body[end].opcode == Opcode::Br)?;
    if let [target] = *body.operands(end) { target.as_block() } else { None }
}

/// The condition of a block's branch, and where it goes if that is true and if it is false.
#[inline]
pub fn conditional_branch(body: &Body, block: Block) -> Option<(Value, [Block; 2])> {
    let end = body.terminator(block).filter(|&end| body[end].opcode == Opcode::Br)?;
    let [condition, if_true, if_false] = *body.operands(end) else { return None };
    Some((condition, [if_true.as_block()?, if_false.as_block()?]))
}

/// The blocks in their order, each once.
pub fn distinct(blocks: impl Iterator<Item = Block>) -> Blocks {
    let mut all: Blocks = blocks.collect();
    if all.len() > all.inline_size() {
        let mut seen = rustc_hash::FxHashSet::default();
        all.retain(|block| seen.insert(*block));
        return all;
    }
    (0..all.len()).filter(|&index| !all[..index].contains(&all[index])).map(|index| all[index]).collect()
}

/// The block from which all edges into this one come.
pub fn unique_predecessor(body: &Body, block: Block) -> Option<Block> {
    let mut sources = body.predecessors(block);
    sources.next().filter(|&first| sources.all(|other| other == first))
}

/// A block's instructions but its phis and its terminator.
pub fn inner_insts(body: &Body, block: Block) -> impl Iterator<Item = Inst> + Clone {
    body.insts(block).filter(|&inst| body[inst].opcode != Opcode::Phi && !body[inst].opcode.is_terminator())
}

/// What a value of `block` is on the way in from `from`: for one of its phis, the incoming value.
pub fn phi_translate(body: &Body, value: Value, from: Block, block: Block) -> Value {
    let phi = body.as_op(value, Opcode::Phi).filter(|&phi| body.block_of(phi) == block);
    phi.and_then(|phi| body.incoming_from(phi, from)).unwrap_or(value)
}

/// Whether the phis of `target` take the same from both blocks.
pub fn phis_agree(body: &Body, target: Block, first: Block, second: Block) -> bool {
    body.phis(target).all(|phi| body.incoming_from(phi, first) == body.incoming_from(phi, second))
}

/// Whether a block is what [`remove_blocks`] leaves of one whose address is taken.
pub fn is_address_only(body: &Body, block: Block) -> bool {
    body.is_address_taken(block)
        && body.first_inst(block).is_some_and(|first| body[first].opcode == Opcode::Unreachable)
}

/// Whether each block is the target of an edge that closes a cycle.
pub fn cycle_headers(body: &Body) -> Vec<bool> {
    let mut is_header = vec![false; body.block_slots()];
    for (_, header) in back_edges(body) {
        is_header[header.index()] = true;
    }
    is_header
}

/// The edges that close cycles in a depth-first search. Every cycle has one, whether or not it is a natural loop.
pub fn back_edges(body: &Body) -> Vec<(Block, Block)> {
    #[derive(Clone, Copy)]
    enum Visit {
        NotYet,
        Open,
        Done,
    }
    let mut edges = Vec::new();
    let mut visits = vec![Visit::NotYet; body.block_slots()];
    let mut stack = vec![(body.entry(), body.successors(body.entry()))];
    while let Some((block, targets)) = stack.last_mut() {
        let Some(target) = targets.next() else {
            visits[block.index()] = Visit::Done;
            stack.pop();
            continue;
        };
        match visits[target.index()] {
            Visit::NotYet => {
                visits[target.index()] = Visit::Open;
                stack.push((target, body.successors(target)));
            }
            Visit::Open => edges.push((*block, target)),
            Visit::Done => {}
        }
    }
    edges
}

/// The calls of these intrinsics.
pub fn intrinsic_calls(function: Function<'_>, wanted: [Intrinsic; 2]) -> Insts {
    function
        .all_insts()
        .filter(|&inst| function.intrinsic(inst).is_some_and(|intrinsic| wanted.contains(&intrinsic)))
        .collect()
}
