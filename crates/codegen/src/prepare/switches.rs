//! Switch lowering: cases are clustered into ranges, bit tests and jump tables, under a search tree balanced by weight.
//! A range that has most of the weight is tested before all that.
//!
//! A jump table is left as a `switch` on an `i64` that is known to be no greater than its last case.

use sloyd_analysis::branch_weights;
use sloyd_ir::{AttrKind, Block, Editor, Flags, Function, Inst, Opcode, Predicate, Type, Value};
use sloyd_transform::resize;

use super::rewire::Rewiring;

/// A jump table replaces at least so many ranges.
const MIN_TABLE: usize = 4;
/// So many clusters are tested in turn, rather than split.
const MAX_LEAF: usize = 3;
/// By how many entries a table may grow to do without its range check, or to start at zero.
const MAX_PADDING: i128 = 32;

/// The signed values from `low` up to and including `high`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Interval {
    low: i128,
    high: i128,
}

impl Interval {
    fn size(self) -> i128 {
        self.high - self.low + 1
    }
}

#[derive(Clone, Copy)]
struct Run {
    values: Interval,
    target: Block,
    weight: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Compare,
    BitTests,
    Table,
}

#[derive(Clone, Copy)]
struct Cluster<'a> {
    method: Method,
    runs: &'a [Run],
    weight: u64,
}

fn span(runs: &[Run]) -> Interval {
    Interval { low: runs[0].values.low, high: runs[runs.len() - 1].values.high }
}

struct Lowering<'e, 'a> {
    editor: &'e mut Editor<'a>,
    rewiring: Rewiring,
    value: Value,
    default: Block,
    /// Whether the value is sure to be one of the cases.
    is_exhaustive: bool,
}

pub fn lower(editor: &mut Editor<'_>, block: Block) {
    let function = editor.function();
    let switch = function.terminator(block).expect("a block has a terminator");
    let (value, default) = (function.operand(switch, 0), function.operand(switch, 1).as_block().expect("a block"));
    let is_exhaustive =
        function.first_non_phi(default).is_some_and(|inst| function[inst].opcode == Opcode::Unreachable);
    let (mut runs, default_weight) = sorted_runs(function, switch, default);
    let default_weight = if is_exhaustive { 0 } else { default_weight };
    let total = default_weight + runs.iter().map(|run| run.weight).sum::<u64>();
    let dominant = runs.iter().position(|run| runs.len() > MAX_LEAF && 3 * run.weight > 2 * total);
    let dominant = dominant.map(|place| runs.remove(place));
    let clusters = cluster(function, &runs);
    let bounds = known_bounds(function, value);
    let rewiring = Rewiring::start(editor, block);
    let mut lowering = Lowering { editor, rewiring, value, default, is_exhaustive };
    let block = dominant.map_or(block, |run| lowering.peel(block, run, total - run.weight));
    let mut pending = vec![(block, &clusters[..], bounds, default_weight)];
    while let Some((block, clusters, bounds, default_weight)) = pending.pop() {
        if clusters.len() <= MAX_LEAF {
            lowering.test_in_turn(block, clusters, bounds, default_weight);
            continue;
        }
        let (below, above) = clusters.split_at(balance(clusters));
        let pivot = span(above[0].runs).low;
        let [left, right] = [(); 2].map(|()| lowering.editor.add_block());
        let weight = |side: &[Cluster<'_>]| side.iter().map(|cluster| cluster.weight).sum::<u64>() + default_weight / 2;
        let is_below = lowering.compare(block, Predicate::Slt, lowering.value, pivot);
        lowering.branch(block, is_below, (left, weight(below)), (right, weight(above)));
        pending.push((left, below, Interval { high: pivot - 1, ..bounds }, default_weight / 2));
        pending.push((right, above, Interval { low: pivot, ..bounds }, default_weight / 2));
    }
}

fn sorted_runs(function: Function<'_>, switch: Inst, default: Block) -> (Vec<Run>, u64) {
    let weights = branch_weights(function, switch);
    // Weights are scaled, so that they can be halved.
    let weight = |edge: usize| 16 * weights.as_ref().and_then(|weights| weights.get(edge).copied()).unwrap_or(1) + 1;
    let mut default_weight = weight(0);
    let mut runs = Vec::new();
    for (index, case) in function.operands(switch)[2..].chunks_exact(2).enumerate() {
        let number = function.as_int(case[0]).and_then(|number| number.to_i64()).expect("a case is a legal integer");
        let (target, weight) = (case[1].as_block().expect("a block"), weight(index + 1));
        if target == default {
            default_weight += weight;
        } else {
            runs.push(Run { values: Interval { low: number.into(), high: number.into() }, target, weight });
        }
    }
    runs.sort_unstable_by_key(|run| run.values.low);
    runs.dedup_by(|next, run| {
        let continues = next.target == run.target && next.values.low == run.values.high + 1;
        if continues {
            run.values.high = next.values.high;
            run.weight += next.weight;
        }
        continues
    });
    (runs, default_weight)
}

fn known_bounds(function: Function<'_>, value: Value) -> Interval {
    let width = |value: Value| function.type_of(value).int_width().expect("an integer");
    let all = Interval { low: -1 << (width(value) - 1), high: (1 << (width(value) - 1)) - 1 };
    let Some(inst) = value.as_inst() else { return all };
    let high = match (function[inst].opcode, function.operands(inst)) {
        // Poison in an `i1` may be any byte.
        (Opcode::ZExt, &[narrow]) if width(narrow) > 1 => (1 << width(narrow)) - 1,
        (Opcode::And, &[_, mask]) => function.as_u64(mask).map_or(i128::MAX, i128::from),
        _ => return all,
    };
    if high <= all.high { Interval { low: 0, high } } else { all }
}

/// Takes the longest cluster that it can from the front, again and again.
fn cluster<'a>(function: Function<'_>, mut runs: &'a [Run]) -> Vec<Cluster<'a>> {
    let has_tables = function.cx.string_attr(function.header().attrs.function, "no-jump-tables") != Some(b"true");
    let is_small = function.has_attr(AttrKind::OptSize) || function.has_attr(AttrKind::MinSize);
    let entries_per_case = if is_small { 3 } else { 10 };
    let mut clusters = Vec::new();
    while !runs.is_empty() {
        let (mut table, mut cases) = (0, 0);
        for (index, run) in runs.iter().enumerate().take_while(|_| has_tables) {
            cases += run.values.size();
            let entries = span(&runs[..=index]).size();
            if entries <= cases * entries_per_case {
                table = index + 1;
            } else if entries > cases * entries_per_case + 512 {
                break;
            }
        }
        let tests = bit_test_length(runs);
        let (method, length) = match (table >= MIN_TABLE && table > tests, tests > 0) {
            (true, _) => (Method::Table, table),
            (false, true) => (Method::BitTests, tests),
            (false, false) => (Method::Compare, 1),
        };
        let taken;
        (taken, runs) = runs.split_at(length);
        clusters.push(Cluster { method, runs: taken, weight: taken.iter().map(|run| run.weight).sum() });
    }
    clusters
}

/// How many of the first runs are better told apart by the bits of a word than by comparisons.
fn bit_test_length(runs: &[Run]) -> usize {
    let (mut targets, mut comparisons, mut best) = (Vec::new(), 0, 0);
    for (index, run) in runs.iter().enumerate() {
        if !targets.contains(&run.target) {
            targets.push(run.target);
        }
        if targets.len() > 3 || span(&runs[..=index]).size() > 64 {
            break;
        }
        comparisons += if run.values.size() == 1 { 1 } else { 2 };
        if index > 0 && comparisons >= [3, 5, 6][targets.len() - 1] {
            best = index + 1;
        }
    }
    best
}

/// Where to split so that the sides weigh about the same. Each gets an eighth at least, which bounds the depth.
fn balance(clusters: &[Cluster<'_>]) -> usize {
    let total: u64 = clusters.iter().map(|cluster| cluster.weight).sum();
    let (mut count, mut weight) = (0, 0);
    while count < clusters.len() && 2 * weight + clusters[count].weight <= total {
        weight += clusters[count].weight;
        count += 1;
    }
    let least = (clusters.len() / 8).max(1);
    count.clamp(least, clusters.len() - least)
}

impl Lowering<'_, '_> {
    fn constant(&self, like: Value, number: i128) -> Value {
        self.editor.cx.int_of(self.editor.type_of(like), number as i64).into()
    }

    fn compare(&mut self, block: Block, predicate: Predicate, value: Value, number: i128) -> Value {
        self.rewiring.enter(self.editor, block);
        let number = self.constant(value, number);
        self.editor.compare(predicate, value, number).into()
    }

    fn branch(&mut self, block: Block, condition: Value, yes: (Block, u64), no: (Block, u64)) {
        let operands = [condition, yes.0.into(), no.0.into()];
        self.rewiring.end(self.editor, block, Opcode::Br, &operands, &[yes.1.max(1), no.1.max(1)]);
    }

    fn jump(&mut self, block: Block, target: Block) {
        self.rewiring.end(self.editor, block, Opcode::Br, &[target.into()], &[]);
    }

    /// The value less `low`, as an unsigned number.
    fn offset(&mut self, block: Block, low: i128) -> Value {
        if low == 0 {
            return self.value;
        }
        self.rewiring.enter(self.editor, block);
        let negated = self.constant(self.value, -low);
        self.editor.binary(Opcode::Add, Flags::empty(), self.value, negated).into()
    }

    /// What [`Self::is_within`] tests.
    fn position_in(&mut self, block: Block, values: Interval) -> Value {
        if values.size() == 1 { self.value } else { self.offset(block, values.low) }
    }

    fn is_within(&mut self, block: Block, position: Value, values: Interval) -> Value {
        match values.size() {
            1 => self.compare(block, Predicate::Eq, position, values.low),
            size => self.compare(block, Predicate::Ule, position, size - 1),
        }
    }

    /// Tests for one run, and gives the block that is left for the others.
    fn peel(&mut self, block: Block, run: Run, others: u64) -> Block {
        let (position, rest) = (self.position_in(block, run.values), self.editor.add_block());
        let holds = self.is_within(block, position, run.values);
        self.branch(block, holds, (run.target, run.weight), (rest, others));
        rest
    }

    fn test_in_turn(&mut self, mut block: Block, clusters: &[Cluster<'_>], bounds: Interval, default_weight: u64) {
        let mut ordered = clusters.to_vec();
        ordered.sort_by_key(|cluster| std::cmp::Reverse(cluster.weight));
        let mut rest = ordered.iter().map(|cluster| cluster.weight).sum::<u64>() + default_weight;
        if ordered.is_empty() {
            self.jump(block, self.default);
        }
        for (index, cluster) in ordered.iter().enumerate() {
            rest -= cluster.weight;
            let is_last = index + 1 == ordered.len();
            let mut values = span(cluster.runs);
            if cluster.method != Method::Compare && ordered.len() == 1 {
                let room = if cluster.method == Method::Table { MAX_PADDING } else { 64 - values.size() };
                values = widened(values, bounds, room);
            }
            let is_certain = is_last && (self.is_exhaustive || values.low <= bounds.low && bounds.high <= values.high);
            let next = if is_last { self.default } else { self.editor.add_block() };
            let inside = match cluster.method {
                Method::Compare => cluster.runs[0].target,
                _ if is_certain => block,
                _ => self.editor.add_block(),
            };
            let offset = self.position_in(block, values);
            if !is_certain {
                let holds = self.is_within(block, offset, values);
                self.branch(block, holds, (inside, cluster.weight), (next, rest));
            }
            match cluster.method {
                Method::Compare if is_certain => self.jump(block, inside),
                Method::Compare => {}
                Method::BitTests => self.test_bits(inside, cluster, offset, values, default_weight),
                Method::Table => self.jump_through_table(inside, cluster, offset, values, default_weight),
            }
            block = next;
        }
    }

    fn test_bits(&mut self, mut block: Block, cluster: &Cluster<'_>, offset: Value, values: Interval, others: u64) {
        let mut tests: Vec<(Block, u64, u64)> = Vec::new();
        for run in cluster.runs {
            let mask = u64::MAX >> (64 - run.values.size()) << (run.values.low - values.low);
            match tests.iter_mut().find(|test| test.0 == run.target) {
                Some(test) => *test = (test.0, test.1 | mask, test.2 + run.weight),
                None => tests.push((run.target, mask, run.weight)),
            }
        }
        tests.sort_by_key(|&(_, _, weight)| std::cmp::Reverse(weight));
        let is_covered = tests.iter().map(|test| test.1.count_ones()).sum::<u32>() == values.size() as u32;
        let ty = if values.size() <= 32 { Type::I32 } else { Type::I64 };
        self.rewiring.enter(self.editor, block);
        let position = resize(self.editor, Opcode::ZExt, offset, ty);
        let mut rest = cluster.weight + others / 2;
        for (index, &(target, mask, weight)) in tests.iter().enumerate() {
            let is_last = index + 1 == tests.len();
            if is_last && (is_covered || self.is_exhaustive) {
                return self.jump(block, target);
            }
            self.rewiring.enter(self.editor, block);
            let (mask, one) = (self.constant(position, mask.into()), self.constant(position, 1));
            let shifted = self.editor.binary(Opcode::LShr, Flags::empty(), mask, position);
            let bit = self.editor.binary(Opcode::And, Flags::empty(), shifted, one);
            let is_set = self.compare(block, Predicate::Ne, bit.into(), 0);
            let next = if is_last { self.default } else { self.editor.add_block() };
            rest -= weight;
            self.branch(block, is_set, (target, weight), (next, rest));
            block = next;
        }
    }

    fn jump_through_table(
        &mut self,
        block: Block,
        cluster: &Cluster<'_>,
        offset: Value,
        values: Interval,
        others: u64,
    ) {
        self.rewiring.enter(self.editor, block);
        let index = resize(self.editor, Opcode::ZExt, offset, Type::I64);
        let filler = if self.is_exhaustive { cluster.runs[0].target } else { self.default };
        let (mut operands, mut weights) = (vec![index, filler.into()], vec![others / 2 + 1]);
        for run in cluster.runs {
            for number in run.values.low..=run.values.high {
                operands.extend([self.constant(index, number - values.low), run.target.into()]);
                weights.push(run.weight / run.values.size() as u64);
            }
        }
        if span(cluster.runs).high < values.high {
            operands.extend([self.constant(index, values.size() - 1), filler.into()]);
            weights.push(0);
        }
        self.rewiring.end(self.editor, block, Opcode::Switch, &operands, &weights);
    }
}

/// An interval grown by at most `room` values: to all that the value can be, or else down to zero.
fn widened(values: Interval, bounds: Interval, room: i128) -> Interval {
    let all = Interval { low: values.low.min(bounds.low), high: values.high.max(bounds.high) };
    if all.size() - values.size() <= room {
        all
    } else if (0..=room.min(8)).contains(&values.low) {
        Interval { low: 0, ..values }
    } else {
        values
    }
}
