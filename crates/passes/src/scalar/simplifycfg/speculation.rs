//! If-conversion by speculation: short arms run unconditionally, and a `select` chooses between their results.
//!
//! ```text
//! br %c, %then, %join
//! then: %y = add %x, 1; br %join         %y = add %x, 1
//! join: phi [%y, then], [%x, head]   =>  select %c, %y, %x
//! ```

use sloyd_analysis::cfg::{Insts, conditional_branch, inner_insts, terminator_of, unconditional_successor};
use sloyd_analysis::{Effects, Inspect, branch_weights};
use sloyd_ir::{Block, Flags, Function, Inst, Intrinsic, MdKind, Opcode, Type, Value};
use sloyd_target::cost;
use sloyd_transform::{may_speculate, set_branch, set_terminator, speculate};
use smallvec::SmallVec;

use super::Cfg;

/// What the two arms may cost together, when all the phis after them become selects.
const MAX_DIAMOND_COST: u32 = 4;
const MAX_DIAMOND_SIZE: usize = 15;
const MAX_DIAMOND_PHIS: usize = 3;
/// What an arm may cost, and how many selects it may need, when the block after it has other predecessors.
const MAX_ARM_COST: u32 = 2;
const MAX_ARM_SELECTS: usize = 2;

/// Whether a branch goes to this edge at least 99 times in 100, so that it costs next to nothing.
pub fn is_predictable(function: Function<'_>, branch: Inst, edge: usize) -> bool {
    branch_weights(function, branch).is_some_and(|weights| weights[edge] > 0 && weights[edge] >= 99 * weights[1 - edge])
        && function.attachment(branch, MdKind::UNPREDICTABLE).is_none()
}

/// A `select` on the condition of `branch`, with its weights, just before it.
fn build_select(cfg: &mut Cfg<'_, '_>, branch: Inst, [if_true, if_false]: [Value; 2], flags: Flags) -> Value {
    if if_true == if_false {
        return if_true;
    }
    let condition = cfg.operand(branch, 0);
    cfg.build_before(branch);
    let select = cfg.select(condition, if_true, if_false);
    cfg.set_flags(select, flags);
    cfg.copy_attachments(branch, select, |kind| kind == MdKind::PROF || kind == MdKind::UNPREDICTABLE);
    select.into()
}

fn is_arm(function: Function<'_>, block: Block, head: Block) -> bool {
    unconditional_successor(&function, block).is_some()
        && function.single_predecessor(block) == Some(head)
        && !function.is_address_taken(block)
        && function.phis(block).next().is_none()
}

/// An `if` with one arm or two, which are the only ways into its join.
struct Diamond {
    head: Block,
    /// The block from which the join is entered if the condition is true, and if it is false.
    ways: [Block; 2],
    phis: Insts,
    insts: Insts,
}

impl Diamond {
    fn find(function: Function<'_>, join: Block) -> Option<Self> {
        let first = function.phis(join).next()?;
        if function.operands(first).len() != 2 {
            return None;
        }
        let sources = [0, 1].map(|index| function.incoming_block(first, index));
        let head = sources
            .into_iter()
            .find_map(|from| function.single_predecessor(from).filter(|&head| is_arm(function, from, head)))?;
        let (condition, targets) = conditional_branch(&function, head)?;
        let ways = targets.map(|target| if target == join { head } else { target });
        if condition.is_const() || head == join || ways != sources && ways != [sources[1], sources[0]] {
            return None;
        }
        let mut insts = Insts::new();
        for arm in sources.into_iter().filter(|&way| way != head) {
            if !is_arm(function, arm, head) {
                return None;
            }
            for inst in inner_insts(&function, arm) {
                if insts.len() == MAX_DIAMOND_SIZE || !may_speculate(function, inst) {
                    return None;
                }
                insts.push(inst);
            }
        }
        if condition.as_inst().is_some_and(|test| function.block_of(test) == join) {
            return None;
        }
        Some(Self { head, ways, phis: function.phis(join).take(MAX_DIAMOND_PHIS + 1).collect(), insts })
    }

    fn is_profitable(&self, function: Function<'_>) -> bool {
        let branch = terminator_of(&function, self.head);
        let mostly_skips_an_arm =
            (0..2).any(|edge| self.ways[1 - edge] != self.head && is_predictable(function, branch, edge));
        let total_cost: u32 = self.insts.iter().map(|&inst| cost(function, inst)).sum();
        let condition = function.operand(branch, 0);
        let is_part_of_switch = function[self.phis[0]].ty == Type::I1
            && function
                .operands(self.phis[0])
                .iter()
                .chain([&condition])
                .any(|&value| may_become_switch(function, value));
        self.phis.len() <= MAX_DIAMOND_PHIS
            && (self.insts.len() == 1 || total_cost <= MAX_DIAMOND_COST)
            && !mostly_skips_an_arm
            && !is_part_of_switch
    }
}

/// All the phis that end an `if` become selects.
pub fn fold_two_entry_phis(cfg: &mut Cfg<'_, '_>, join: Block) -> bool {
    let Some(diamond) = Diamond::find(cfg.function(), join) else { return false };
    if !diamond.is_profitable(cfg.function()) {
        return false;
    }
    let branch = terminator_of(cfg, diamond.head);
    for inst in diamond.insts {
        speculate(cfg, inst, branch);
    }
    for phi in diamond.phis {
        let values = diamond.ways.map(|way| cfg.incoming_from(phi, way).expect("an entry for each edge"));
        let flags = cfg[phi].flags;
        let select = build_select(cfg, branch, values, flags);
        if values[0] != values[1] {
            cfg.take_name(select, phi);
        }
        cfg.replace(phi, select);
    }
    set_terminator(cfg, diamond.head, Opcode::Br, &[join.into()], diamond.head);
    true
}

/// Tests for equality that are joined by `&&` or `||` are better left as branches, to become a switch.
fn may_become_switch(function: Function<'_>, value: Value) -> bool {
    let is_equality = |test: Value| function.as_icmp(test).is_some_and(|(predicate, ..)| predicate.is_equality());
    function
        .as_logical(function.as_not(value).unwrap_or(value))
        .is_some_and(|(_, a, b)| is_equality(a) || is_equality(b))
}

/// An `if` with no `else`, whose arm has at most one instruction. Its join may have other predecessors.
struct Triangle {
    /// The edge of the branch that leads to the arm: 0 for true and 1 for false.
    edge: usize,
    arm: Block,
    inst: Option<Inst>,
    /// If that is a store, what the memory holds without it.
    overwritten: Option<Value>,
    /// Assumptions, and what only they use, the last first. They hold only in the arm, and are dropped.
    ephemeral: Insts,
    /// The phis that need a select, each with its values from the arm and from the head.
    phis: SmallVec<[(Inst, [Value; 2]); 2]>,
}

impl Triangle {
    fn find(function: Function<'_>, head: Block) -> Option<Self> {
        const MAX_EPHEMERAL: usize = 8;
        let (_, targets) = conditional_branch(&function, head)?;
        let edge = (0..2).find(|&edge| {
            unconditional_successor(&function, targets[edge]) == Some(targets[1 - edge])
                && is_arm(function, targets[edge], head)
        })?;
        let [arm, join] = [targets[edge], targets[1 - edge]];
        let mut triangle =
            Self { edge, arm, inst: None, overwritten: None, ephemeral: Insts::new(), phis: SmallVec::new() };
        let mut last = terminator_of(&function, arm);
        while let Some(inst) = function.previous(last) {
            if triangle.ephemeral.len() < MAX_EPHEMERAL && triangle.is_ephemeral(function, inst) {
                triangle.ephemeral.push(inst);
            } else if triangle.inst.replace(inst).is_some() {
                return None;
            }
            last = inst;
        }
        let branch = terminator_of(&function, head);
        if let Some(inst) = triangle.inst {
            triangle.overwritten = stored_before(function, inst, branch);
            if triangle.overwritten.is_none() && (!may_speculate(function, inst) || cost(function, inst) > MAX_ARM_COST)
            {
                return None;
            }
        }
        for phi in function.phis(join) {
            let values = [arm, head].map(|from| function.incoming_from(phi, from).expect("an entry for each edge"));
            if values[0] != values[1] {
                if triangle.phis.len() == MAX_ARM_SELECTS {
                    return None;
                }
                triangle.phis.push((phi, values));
            }
        }
        let needs_select = triangle.overwritten.is_some() || !triangle.phis.is_empty();
        if needs_select && !is_predictable(function, branch, 1 - edge) { Some(triangle) } else { None }
    }

    fn is_ephemeral(&self, function: Function<'_>, inst: Inst) -> bool {
        if function.intrinsic(inst) == Some(Intrinsic::Assume) {
            return true;
        }
        !function.is_unused(inst)
            && function.users(inst).all(|user| self.ephemeral.contains(&user))
            && function.is_removable(inst)
    }
}

pub fn speculate_arm(cfg: &mut Cfg<'_, '_>, head: Block) -> bool {
    let Some(triangle) = Triangle::find(cfg.function(), head) else { return false };
    let branch = terminator_of(cfg, head);
    let in_order = |[taken, skipped]: [Value; 2]| if triangle.edge == 0 { [taken, skipped] } else { [skipped, taken] };
    for &inst in &triangle.ephemeral {
        cfg.erase(inst);
    }
    if let Some(inst) = triangle.inst {
        if let Some(old) = triangle.overwritten {
            let values = in_order([cfg.operand(inst, 0), old]);
            let select = build_select(cfg, branch, values, Flags::empty());
            cfg.set_operand(inst, 0, select);
        }
        speculate(cfg, inst, branch);
    }
    for &(phi, values) in &triangle.phis {
        let flags = cfg[phi].flags;
        let select = build_select(cfg, branch, in_order(values), flags);
        let index = cfg.entry_for(phi, triangle.arm).expect("an entry for each edge");
        cfg.set_operand(phi, index, select);
    }
    set_branch(cfg, head, triangle.arm);
    true
}

/// What was stored, just before `branch`, where `store` stores. Storing that again is harmless.
fn stored_before(function: Function<'_>, store: Inst, branch: Inst) -> Option<Value> {
    const MAX_DISTANCE: usize = 9;
    let [value, pointer] = function.operands_of(store.into(), Opcode::Store)?;
    let before = std::iter::successors(function.previous(branch), |&inst| function.previous(inst));
    let earlier = before.take(MAX_DISTANCE).find(|&inst| function.may_write_memory(inst))?;
    let [old, earlier_pointer] = function.operands_of(earlier.into(), Opcode::Store)?;
    let is_same_access = earlier_pointer == pointer
        && function.type_of(old) == function.type_of(value)
        && function.is_simple_access(store)
        && function.is_simple_access(earlier)
        && function.access(earlier)?.align >= function.access(store)?.align;
    is_same_access.then_some(old)
}
