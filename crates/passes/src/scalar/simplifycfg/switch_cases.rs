//! Leaves a `switch` with fewer cases, or makes it a branch.
//!
//! ```text
//! switch (x & 1) { case 0: a; case 2: b; default: c }    =>    if ((x & 1) == 0) a else c
//! switch (x) { case 3: case 4: case 5: a; default: b }   =>    if (x - 3 <u 3) a else b
//! ```

use rustc_hash::FxHashMap;
use sloyd_analysis::LazyRanges;
use sloyd_analysis::cfg::{distinct, terminator_of, unconditional_successor, unique_predecessor};
use sloyd_ir::{Block, Body, Flags, Function, Inst, Int, MdKind, Opcode, Predicate, Value};
use sloyd_transform::{SwitchCases, new_unreachable, set_branch, set_terminator, set_weights};
use smallvec::SmallVec;

use super::Cfg;
use super::unreachable::is_unreachable;

/// Cases that go where the default does are not needed, and one case is a branch.
pub fn remove_cases_like_default(cfg: &mut Cfg<'_, '_>, block: Block, switch: &mut SwitchCases) -> bool {
    let default = switch.default;
    switch.default_weight +=
        switch.cases.iter().filter(|case| case.target == default).map(|case| case.weight).sum::<u64>();
    let is_shorter = switch.retain(|case| case.target != default);
    if let Some(first) = switch.cases.first()
        && is_unreachable(cfg.function(), default)
        && switch.cases.iter().all(|case| case.target == first.target)
    {
        set_branch(cfg, block, first.target);
        return true;
    }
    if let [only] = switch.cases[..] {
        let terminator = terminator_of(cfg, block);
        cfg.build_before(terminator);
        let test = cfg.compare(Predicate::Eq, switch.value, only.constant);
        cfg.set_name(test, "cond");
        let branch = set_terminator(cfg, block, Opcode::Br, &[test.into(), only.target.into(), default.into()], block);
        set_weights(cfg, branch, &[only.weight, switch.default_weight]);
        return true;
    }
    if is_shorter {
        switch.write(cfg, block, block);
    }
    is_shorter
}

/// A switch on a choice between two constants is a branch.
pub fn fold_switch_on_select(cfg: &mut Cfg<'_, '_>, block: Block, switch: &SwitchCases) -> bool {
    let function = cfg.function();
    let Some(select) = function.as_op(switch.value, Opcode::Select) else { return false };
    let target_of = |index: usize| {
        let constant = function.operand(select, index).as_const()?;
        function.cx.as_int(constant)?;
        Some(switch.target(constant))
    };
    let (Some(if_true), Some(if_false)) = (target_of(1), target_of(2)) else { return false };
    let weights = function.attachment(select, MdKind::PROF);
    let operands = [function.operand(select, 0), if_true.into(), if_false.into()];
    let branch = set_terminator(cfg, block, Opcode::Br, &operands, block);
    if let Some(weights) = weights {
        cfg.set_attachment(branch, MdKind::PROF, weights);
    }
    true
}

/// The cases of one of a switch's two targets, which are consecutive numbers.
struct CaseRange {
    inside: Block,
    outside: Block,
    low: Int,
    /// Zero if they are all the numbers.
    count: Int,
}

impl CaseRange {
    fn find(function: Function<'_>, switch: &SwitchCases) -> Option<Self> {
        let first = switch.cases.first()?.target;
        let mut others = switch.cases.iter().map(|case| case.target).filter(|&target| target != first);
        let second = if is_unreachable(function, switch.default) { others.next()? } else { switch.default };
        if others.any(|target| target != second) {
            return None;
        }
        Self::of(function, switch, first, second).or_else(|| Self::of(function, switch, second, first))
    }

    fn of(function: Function<'_>, switch: &SwitchCases, inside: Block, outside: Block) -> Option<Self> {
        let cases = switch.cases.iter().filter(|case| case.target == inside);
        let mut numbers: Vec<Int> = cases.filter_map(|case| function.cx.as_int(case.constant)).collect();
        numbers.sort_by(Int::cmp_unsigned);
        let low = numbers.first()?.clone();
        let count = Int::new(low.width(), numbers.len() as u64);
        numbers.windows(2).all(|pair| pair[0].add_i64(1) == pair[1]).then_some(Self { inside, outside, low, count })
    }
}

/// A switch with two targets, of which one takes consecutive numbers, is a comparison.
pub fn range_to_compare(cfg: &mut Cfg<'_, '_>, block: Block, switch: &SwitchCases) -> bool {
    let cx = cfg.cx;
    let Some(CaseRange { inside, outside, low, count }) = CaseRange::find(cfg.function(), switch) else { return false };
    if count.is_zero() {
        set_branch(cfg, block, inside);
        return true;
    }
    let terminator = terminator_of(cfg, block);
    cfg.build_before(terminator);
    let mut distance = switch.value;
    if !low.is_zero() {
        distance = cfg.binary(Opcode::Add, Flags::empty(), distance, cx.int(low.neg())).into();
        cfg.set_name_after(distance, switch.value, ".off");
    }
    let test = cfg.compare(Predicate::Ult, distance, cx.int(count));
    cfg.set_name(test, "switch");
    let mut weights = [0, switch.default_weight];
    for case in &switch.cases {
        weights[usize::from(case.target != inside)] += case.weight;
    }
    let branch = set_terminator(cfg, block, Opcode::Br, &[test.into(), inside.into(), outside.into()], block);
    set_weights(cfg, branch, &weights);
    true
}

/// Cases that the value's range or bits rule out, and a default that the cases leave nothing for.
pub fn remove_dead_cases(cfg: &mut Cfg<'_, '_>, block: Block, switch: &mut SwitchCases) -> bool {
    let facts = cfg.facts();
    let known = facts.known_bits(switch.value);
    let sign_bits = facts.sign_bits(switch.value);
    // Speculation moves instructions out from under their conditions, so no range is kept for later.
    let range = LazyRanges::default().at(facts, switch.value, terminator_of(cfg, block));
    let is_possible = |number: Int| known.admits(&number) && number.sign_bits() >= sign_bits && range.contains(&number);
    if !switch.retain(|case| cfg.cx.as_int(case.constant).is_none_or(is_possible)) {
        let cases = switch.cases.len() as u64;
        let covers_all = 1_u64.checked_shl(known.mask().not().count_ones()) == Some(cases) || range.has_at_most(cases);
        if !covers_all || is_unreachable(facts.function, switch.default) {
            return false;
        }
        switch.default = new_unreachable(cfg, switch.default, "default.unreachable");
        switch.default_weight = 0;
    }
    switch.write(cfg, block, block);
    true
}

/// The successor of a block that holds only a branch.
pub fn forwarding_target(body: &Body, arm: Block) -> Option<Block> {
    if body.first_inst(arm) != body.last_inst(arm) {
        return None;
    }
    unconditional_successor(body, arm)
}

/// A phi that takes a case's own number from it takes the switch's value instead, so that such cases can be joined.
pub fn forward_condition_to_phis(cfg: &mut Cfg<'_, '_>, switch: &SwitchCases) -> bool {
    let mut entries: Vec<(Inst, usize)> = Vec::new();
    for case in &switch.cases {
        let Some(join) = forwarding_target(cfg, case.target) else { continue };
        if cfg.single_predecessor(case.target).is_none() {
            continue;
        }
        for phi in cfg.phis(join) {
            if cfg.incoming_from(phi, case.target) == Some(case.constant.into()) {
                entries.push((phi, cfg.entry_for(phi, case.target).expect("an entry for each edge")));
            }
        }
    }
    entries.sort_unstable();
    let mut changed = false;
    for of_one_phi in entries.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1) {
        for &(phi, index) in of_one_phi {
            cfg.set_operand(phi, index, switch.value);
        }
        changed = true;
    }
    changed
}

/// Empty arms that give the same values to the phis of the same block become one.
pub fn merge_duplicate_arms(cfg: &mut Cfg<'_, '_>, block: Block, switch: &SwitchCases) -> bool {
    let targets = switch.cases.iter().map(|case| case.target).chain([switch.default]);
    let mut leaders: FxHashMap<(Block, SmallVec<[Value; 2]>), Block> = FxHashMap::default();
    let mut replacements: FxHashMap<Block, Block> = FxHashMap::default();
    for arm in distinct(targets.filter(|&arm| forwarding_target(cfg, arm).is_some())) {
        if let Some(join) = forwarding_target(cfg, arm)
            && unique_predecessor(cfg, arm).is_some()
            && cfg.attachment(terminator_of(cfg, arm), MdKind::LOOP).is_none()
        {
            let values = cfg.phis(join).filter_map(|phi| cfg.incoming_from(phi, arm)).collect();
            let leader = *leaders.entry((join, values)).or_insert(arm);
            if leader != arm {
                replacements.insert(arm, leader);
            }
        }
    }
    if replacements.is_empty() {
        return false;
    }
    let terminator = terminator_of(cfg, block);
    for index in 1..cfg.operands(terminator).len() {
        if let Some(&leader) = cfg.operand(terminator, index).as_block().and_then(|arm| replacements.get(&arm)) {
            cfg.set_operand(terminator, index, leader);
        }
    }
    true
}
