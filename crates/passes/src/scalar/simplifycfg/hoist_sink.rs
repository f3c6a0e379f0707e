//! Hoisting and sinking of common code: what all the successors of a block start with, or all its predecessors end
//! with, is done once.
//!
//! ```text
//! if (c) { f(); g(1); } else { f(); g(2); }    =>    f(); g(c ? 1 : 2);
//! ```
//!
//! Successors that are alike from start to end are always hoisted, since the branch then goes. The rest is done only
//! under `hoist-common-insts` and `sink-common-insts`.

use sloyd_analysis::cfg::{Blocks, Insts, phis_agree, terminator_of, unconditional_successor};
use sloyd_ir::{AttrKind, Block, Function, Inst, Md, Opcode, Position, Value};
use sloyd_transform::{are_same_operation, merge_into_first, set_branch};
use smallvec::SmallVec;

use super::Cfg;
use super::merge_exits::must_precede_return;

pub fn hoist_common_code(cfg: &mut Cfg<'_, '_>, block: Block) -> bool {
    let function = cfg.function();
    let first_opcode = |target: Block| function.first_inst(target).map(|first| function[first].opcode);
    let Some(leader) = function.successors(block).next() else { return false };
    let is_candidate = |target: Block| {
        first_opcode(target) == first_opcode(leader)
            && function.single_predecessor(target).is_some()
            && !function.is_address_taken(target)
            && target != block
    };
    if !function.successors(block).rev().all(is_candidate) {
        return false;
    }
    let targets: Blocks = function.successors(block).collect();
    if !cfg.options.hoist && !targets[1..].iter().all(|&other| are_identical(function, leader, other)) {
        return false;
    }
    let mut changed = false;
    while let Some(firsts) = identical_first_instructions(cfg.function(), &targets) {
        let terminator = terminator_of(cfg, block);
        if cfg[firsts[0]].opcode.is_terminator() {
            return merge_identical_branches(cfg, block, &targets, &firsts) || changed;
        }
        merge_into_first(cfg, &firsts);
        cfg.move_inst(firsts[0], Position::Before(terminator));
        for &other in &firsts[1..] {
            cfg.replace(other, firsts[0]);
        }
        changed = true;
    }
    changed
}

/// Whether two blocks do the same, each with its own values, and end the same way.
fn are_identical(function: Function<'_>, first: Block, second: Block) -> bool {
    const MAX_SIZE: usize = 32;
    if !function.successors(first).eq(function.successors(second)) {
        return false;
    }
    let mut twins: SmallVec<[(Value, Value); 8]> = SmallVec::new();
    for (a, b) in function.insts(first).zip(function.insts(second)) {
        let mut operands = function.operands(a).iter().zip(function.operands(b));
        if twins.len() == MAX_SIZE
            || !operands.all(|(&x, &y)| x == y || twins.contains(&(x, y)))
            || !are_same_operation(function, a, b)
        {
            return false;
        }
        twins.push((a.into(), b.into()));
    }
    true
}

fn identical_first_instructions(function: Function<'_>, blocks: &[Block]) -> Option<Insts> {
    let firsts: Insts = blocks.iter().filter_map(|&block| function.first_inst(block)).collect();
    let leader = firsts[0];
    let is_same = |&other: &Inst| {
        function.operands(other) == function.operands(leader) && are_same_operation(function, leader, other)
    };
    let is_hoistable = function[leader].opcode != Opcode::Phi && !must_precede_return(function, leader);
    if is_hoistable && firsts[1..].iter().all(is_same) { Some(firsts) } else { None }
}

/// Where the successors of `block` hold only the same conditional branch or switch, the first does for all.
fn merge_identical_branches(cfg: &mut Cfg<'_, '_>, block: Block, targets: &[Block], branches: &[Inst]) -> bool {
    let leader = targets[0];
    let is_choice = matches!(cfg[branches[0]].opcode, Opcode::Br | Opcode::Switch)
        && unconditional_successor(cfg, leader).is_none();
    let agree = |next: Block| targets[1..].iter().all(|&other| phis_agree(cfg, next, leader, other));
    if !is_choice || !cfg.successors(leader).all(agree) {
        return false;
    }
    merge_into_first(cfg, branches);
    set_branch(cfg, block, leader);
    true
}

pub fn sink_common_code(cfg: &mut Cfg<'_, '_>, join: Block) -> bool {
    let falls_through = |from: Block| from != join && unconditional_successor(cfg, from).is_some();
    if cfg.predecessors(join).nth(1).is_none() || !cfg.predecessors(join).all(falls_through) {
        return false;
    }
    let sources: Blocks = cfg.predecessors(join).collect();
    let mut changed = false;
    while let Some(sinkable) = Sinkable::find(cfg.function(), join, &sources) {
        sinkable.sink(cfg, join, &sources);
        changed = true;
    }
    changed
}

/// The last instruction of each predecessor, where they differ in at most one operand.
struct Sinkable {
    insts: Insts,
    /// The phi that is their only user.
    user: Option<Inst>,
    /// The operand that needs a new phi.
    varying: Option<usize>,
    position: Inst,
}

impl Sinkable {
    fn find(function: Function<'_>, join: Block, sources: &[Block]) -> Option<Self> {
        let insts: Insts =
            sources.iter().map(|&from| function.previous(terminator_of(&function, from))).collect::<Option<_>>()?;
        let leader = insts[0];
        if function[leader].opcode == Opcode::Phi
            || !insts[1..].iter().all(|&other| are_same_operation(function, leader, other))
        {
            return None;
        }
        let user = function.users(leader).next();
        let has_same_use = |(&inst, &from): (&Inst, &Block)| match user {
            Some(phi) => {
                function[phi].opcode == Opcode::Phi
                    && function.block_of(phi) == join
                    && function.has_one_use(inst)
                    && function.incoming_from(phi, from) == Some(inst.into())
            }
            None => function.is_unused(inst),
        };
        if !insts.iter().zip(sources).all(has_same_use) {
            return None;
        }
        let mut varying = None;
        for (index, &first) in function.operands(leader).iter().enumerate() {
            let mut column = insts.iter().map(|&inst| function.operand(inst, index));
            // A value of the join itself means that of the last iteration, which only a phi can say.
            let is_stale = first.as_inst().is_some_and(|inst| function.block_of(inst) == join);
            if !is_stale && column.clone().all(|value| value == first) {
                continue;
            }
            if varying.is_some() || !column.all(|value| may_vary(function, leader, index, value)) {
                return None;
            }
            varying = Some(index);
        }
        Some(Self { insts, user, varying, position: function.first_insertion_point(join)? })
    }

    fn sink(self, cfg: &mut Cfg<'_, '_>, join: Block, sources: &[Block]) {
        let leader = self.insts[0];
        if let Some(index) = self.varying {
            let incoming: Vec<(Value, Block)> =
                self.insts.iter().zip(sources).map(|(&inst, &from)| (cfg.operand(inst, index), from)).collect();
            let ty = cfg.type_of(incoming[0].0);
            cfg.build_at(Position::Start(join), Md::NULL);
            let phi = cfg.phi(ty, &incoming);
            cfg.set_name_after(phi, incoming[0].0, ".sink");
            cfg.set_operand(leader, index, phi);
        }
        merge_into_first(cfg, &self.insts);
        cfg.move_inst(leader, Position::Before(self.position));
        if let Some(phi) = self.user {
            cfg.replace(phi, leader);
        }
        for &other in &self.insts[1..] {
            cfg.replace(other, leader);
        }
    }
}

/// Whether an operand may come from a phi, and loses nothing by it.
fn may_vary(function: Function<'_>, inst: Inst, index: usize, value: Value) -> bool {
    let is_fixed = match function.call(inst) {
        Some(call) => {
            index >= call.args.len()
                || call.is_reserved()
                || call.callee.as_const().is_some_and(|callee| function.cx.as_inline_asm(callee).is_some())
                || [AttrKind::SwiftError, AttrKind::InAlloca, AttrKind::Preallocated]
                    .into_iter()
                    .any(|kind| call.has_param_attr(index, kind))
        }
        None => {
            value.is_const()
                && (function[inst].opcode == Opcode::GetElementPtr && index > 0
                    || function[inst].opcode.is_int_division() && index == 1)
        }
    };
    let attrs = value.as_arg().map(|arg| function.header().attrs.param(arg.index()));
    let is_error_slot = attrs.is_some_and(|attrs| function.cx.has_attr(attrs, AttrKind::SwiftError));
    // A slot that a phi names cannot become a register.
    !is_fixed
        && !is_error_slot
        && function.as_op(value, Opcode::Alloca).is_none()
        && !function.cx.is_token_like(function.type_of(value))
}
