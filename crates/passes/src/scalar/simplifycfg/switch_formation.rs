//! Switch formation: several comparisons of one value with constants become one `switch`.
//!
//! ```text
//! if (x == 1) a; else if (x == 4 || x == 9) b; else c    =>    switch (x) { case 1: a; case 4: case 9: b; default: c }
//! ```
//!
//! A branch on `x == C` counts as a switch with one case; see [`SwitchCases`].

use rustc_hash::FxHashSet;
use sloyd_analysis::cfg::{
    conditional_branch, distinct, phis_agree, terminator_of, unconditional_successor, unique_predecessor,
};
use sloyd_analysis::{Inspect, Range};
use sloyd_ir::{Block, Const, Flags, Function, Inst, Int, Opcode, Position, Predicate, Value};
use sloyd_transform::{Case, SwitchCases, add_phi_entries, set_branch, set_terminator, split_block};

use super::Cfg;

/// The block's only predecessor has switched on the same `value`, and so rules out some of its cases, or picks one.
pub fn fold_cases_decided_by_predecessor(cfg: &mut Cfg<'_, '_>, block: Block, value: Value) -> bool {
    let function = cfg.function();
    let Some(predecessor) = unique_predecessor(&function, block) else { return false };
    if SwitchCases::subject(function, predecessor) != Some(value) {
        return false;
    }
    let (Some(outer), Some(mut inner)) = (SwitchCases::of(function, predecessor), SwitchCases::of(function, block))
    else {
        return false;
    };
    if outer.default == block {
        let taken: FxHashSet<Const> =
            outer.cases.iter().filter(|case| case.target != block).map(|case| case.constant).collect();
        if !inner.retain(|case| !taken.contains(&case.constant)) {
            return false;
        }
        inner.write(cfg, block, block);
        return true;
    }
    let mut targets = outer.cases.iter().filter(|case| case.target == block).map(|case| inner.target(case.constant));
    let Some(target) = targets.next() else { return false };
    if targets.any(|other| other != target) {
        return false;
    }
    set_branch(cfg, block, target);
    true
}

/// A block that does nothing but switch on `value` adds its cases to a predecessor that switches on it too.
pub fn merge_cases_into_predecessor(cfg: &mut Cfg<'_, '_>, block: Block, value: Value) -> bool {
    /// Each predecessor gets its own copy of the cases.
    const MAX_COPIED_CASES: usize = 128;
    let function = cfg.function();
    let terminator = terminator_of(&function, block);
    let is_own_test = |inst: Inst| function[terminator].opcode == Opcode::Br && function.operand(terminator, 0) == inst;
    if !function.insts(block).all(|inst| inst == terminator || is_own_test(inst)) {
        return false;
    }
    let Some(predecessor) = function.predecessors(block).find(|&from| may_merge_cases(function, from, block, value))
    else {
        return false;
    };
    let [held, added] = [predecessor, block].map(|block| function.operands(terminator_of(&function, block)).len());
    if !cfg.may_move_edges(held, added) {
        return false;
    }
    let function = cfg.function();
    let (Some(mut outer), Some(inner)) = (SwitchCases::of(function, predecessor), SwitchCases::of(function, block))
    else {
        return false;
    };
    let sources = distinct(function.predecessors(block)).len();
    if sources > 1 && sources * inner.cases.len() > MAX_COPIED_CASES {
        return false;
    }
    if outer.default == block {
        merge_into_default(&mut outer, &inner);
    } else {
        for case in outer.cases.iter_mut().filter(|case| case.target == block) {
            case.target = inner.target(case.constant);
        }
    }
    outer.write(cfg, predecessor, block);
    true
}

fn may_merge_cases(function: Function<'_>, predecessor: Block, block: Block, value: Value) -> bool {
    if predecessor == block || SwitchCases::subject(function, predecessor) != Some(value) {
        return false;
    }
    distinct(function.successors(block)).into_iter().all(|target| {
        let is_shared = |phi: Inst| function.incoming_from(phi, predecessor).is_some();
        target != block
            && (!function.phis(target).next().is_some_and(is_shared)
                || phis_agree(&function, target, predecessor, block))
    })
}

/// For an `inner` switch that is the default of `outer`. The weight that reached it is shared out as it shared it.
fn merge_into_default(outer: &mut SwitchCases, inner: &SwitchCases) {
    let passed = outer.default_weight;
    let total = inner.default_weight + inner.cases.iter().map(|case| case.weight).sum::<u64>();
    let share = |weight: u64| (passed * weight).checked_div(total).unwrap_or(passed / (inner.cases.len() as u64 + 1));
    let block = outer.default;
    outer.retain(|case| case.target != block);
    let handled: FxHashSet<Const> = outer.cases.iter().map(|case| case.constant).collect();
    for &case in &inner.cases {
        if !handled.contains(&case.constant) && case.target != inner.default {
            outer.cases.push(Case { weight: share(case.weight), ..case });
        }
    }
    outer.default = inner.default;
    outer.default_weight = share(inner.default_weight);
}

/// The values of one integer for which a chain of `||` is true, or a chain of `&&` is false.
#[derive(Default)]
struct CompareChain {
    value: Option<Value>,
    members: Vec<Int>,
    tests: usize,
    /// The one test that is of something else.
    other: Option<Value>,
}

impl CompareChain {
    fn of(function: Function<'_>, condition: Value, opcode: Opcode) -> Option<Self> {
        const MAX_TESTS: usize = 256;
        let mut chain = Self::default();
        let mut pending: smallvec::SmallVec<[Value; 8]> = smallvec::smallvec![condition];
        while let Some(test) = pending.pop() {
            if chain.tests + pending.len() > MAX_TESTS {
                return None;
            }
            if let Some((join, left, right)) = function.as_logical(test)
                && join == opcode
            {
                pending.extend([right, left]);
            } else if !chain.add(function, test, opcode == Opcode::Or) && chain.other.replace(test).is_some() {
                return None;
            }
        }
        chain.members.sort_by(|a, b| b.cmp_unsigned(a));
        chain.members.dedup();
        if chain.tests > 1 && chain.members.len() > 1 { Some(chain) } else { None }
    }

    /// Adds the numbers for which `test` has this outcome, if it is of the chain's value and they are few.
    fn add(&mut self, function: Function<'_>, test: Value, outcome: bool) -> bool {
        const MAX_MEMBERS: u64 = 8;
        let Some((subject, range)) = tested_range(function, test, outcome) else { return false };
        if !range.has_at_most(MAX_MEMBERS) || self.value.is_some_and(|value| value != subject) {
            return false;
        }
        self.value = Some(subject);
        self.members.extend((0..=range.span().low_u64()).map(|step| range.first().add_i64(step as i64)));
        self.tests += 1;
        true
    }
}

/// The value that a comparison with a constant is of, and exactly the numbers that give this outcome.
fn tested_range(function: Function<'_>, test: Value, outcome: bool) -> Option<(Value, Range)> {
    let (predicate, subject, bound) = function.as_icmp(test)?;
    let range = Range::satisfying(if outcome { predicate } else { predicate.inverse() }, &function.as_int(bound)?)?;
    match function.with_constant(subject, Opcode::Add) {
        Some((base, offset)) if !predicate.is_equality() => Some((base, range.offset(&offset.neg()))),
        _ => Some((subject, range)),
    }
}

/// A branch on `x == 1 || x == 4 || x == 9` becomes a switch. One test of something else may go before it.
pub fn compare_chain_to_switch(cfg: &mut Cfg<'_, '_>, mut block: Block) -> bool {
    let function = cfg.function();
    let Some((condition, targets)) = conditional_branch(&function, block) else { return false };
    let Some((opcode, ..)) = function.as_logical(condition) else { return false };
    let Some(CompareChain { value: Some(mut value), members, other, .. }) =
        CompareChain::of(function, condition, opcode)
    else {
        return false;
    };
    let [hit, default] = if opcode == Opcode::Or { targets } else { [targets[1], targets[0]] };
    if let Some(mut other) = other {
        // A branch on poison is undefined, and each of the two tests may have hidden the other's.
        let terminator = terminator_of(cfg, block);
        let may_be_poison = !cfg.facts().is_well_defined(other);
        cfg.build_before(terminator);
        if may_be_poison {
            other = cfg.unary(Opcode::Freeze, Flags::empty(), other).into();
        }
        let rest = split_block(cfg, terminator);
        cfg.set_name(rest, "switch.early.test");
        let [if_true, if_false] = if opcode == Opcode::Or { [hit, rest] } else { [rest, hit] };
        set_terminator(cfg, block, Opcode::Br, &[other, if_true.into(), if_false.into()], rest);
        block = rest;
        if may_be_poison && !cfg.facts().is_well_defined(value) {
            cfg.build_before(terminator);
            value = cfg.unary(Opcode::Freeze, Flags::empty(), value).into();
        }
    }
    let cases =
        members.into_iter().map(|member| Case { constant: cfg.cx.int(member), target: hit, weight: 0 }).collect();
    SwitchCases { value, default, default_weight: 0, cases }.write(cfg, block, block);
    true
}

/// A block after a switch that only compares its value with a constant, for a phi, becomes another case.
pub fn fold_compare_after_switch(cfg: &mut Cfg<'_, '_>, block: Block) -> bool {
    let function = cfg.function();
    let Some(test) = function.first_inst(block) else { return false };
    let Some((predicate, value, constant)) = function.as_icmp(test.into()) else { return false };
    let (Some(predecessor), Some(join)) =
        (function.single_predecessor(block), unconditional_successor(&function, block))
    else {
        return false;
    };
    let terminator = terminator_of(&function, predecessor);
    if function.next(test) != function.last_inst(block)
        || !function.has_one_use(test)
        || !predicate.is_equality()
        || function.as_int(constant).is_none()
        || function[terminator].opcode != Opcode::Switch
        || function.operand(terminator, 0) != value
    {
        return false;
    }
    let (Some(mut switch), Some(constant)) = (SwitchCases::of(function, predecessor), constant.as_const()) else {
        return false;
    };
    let outcome = |is_equal: bool| Value::from(Const::bool(is_equal == (predicate == Predicate::Eq)));
    if switch.default != block || switch.target(constant) != block {
        cfg.replace(test, outcome(switch.target(constant) == block));
        return true;
    }
    // A phi that takes the test on a later edge, as round a loop, would not see which way the join was entered.
    let is_on_edge = |slot| {
        let user = function.user(slot);
        function[user].opcode == Opcode::Phi && function.block_of(user) == join && function.use_block(slot) == block
    };
    if !function.uses(test).all(is_on_edge) {
        return false;
    }
    let previous = cfg.previous_block(block).expect("a block with a predecessor is not the entry");
    let location = cfg.location(terminator);
    let edge = cfg.add_block();
    cfg.move_block_after(edge, previous);
    cfg.set_name(edge, "switch.edge");
    cfg.build_at(Position::End(edge), location);
    cfg.branch(join);
    add_phi_entries(cfg, edge, join, block, |value| if value == test { outcome(true) } else { value });
    cfg.replace(test, outcome(false));
    switch.default_weight = switch.default_weight.div_ceil(2);
    switch.cases.push(Case { constant, target: edge, weight: switch.default_weight });
    switch.write(cfg, predecessor, predecessor);
    true
}
