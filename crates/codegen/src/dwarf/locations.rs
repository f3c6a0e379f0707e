//! Location lists. For each fragment of a variable, the stretches in which a record holds are cut to where the record's
//! values have homes; then the fragments are joined with `DW_OP_piece`.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;
use sloyd_ir::{Context, Md, RecordKind, expression};
use smallvec::SmallVec;

use super::bindings::{Event, Flow};
use super::expression::{Bytecode, Described, Input, describe, push_piece};
use super::fields::{Fields, SourceLocation};
use super::scopes::{Local, LocalLocation, ScopeTree};
use crate::compiled::{Binding, DebugOperand, DebugRows, Home, Place};

/// Bits of a variable. None is all of it.
type Fragment = Option<Range<u64>>;

/// The locations of a fragment, in order of address.
type Stretches = Vec<(Range<u32>, Described)>;

pub fn add_variables(cx: &Context, mut debug: DebugRows, tree: &mut ScopeTree<'_>) {
    separate_homes(&mut debug.homes);
    let flow = Flow::new(&debug);
    let mut last_blocks = vec![None; tree.scopes.len()];
    for (node, inlined_at, records) in records_by_variable(cx, &debug.bindings) {
        let Some(index) = tree.find(Fields::of(cx, node).get("scope"), inlined_at) else { continue };
        let ranges = &tree.scopes[index].ranges;
        let first = &debug.bindings[records[0] as usize];
        let location = if first.kind == RecordKind::Label {
            LocalLocation::Label(first.offset)
        } else {
            let last_block = *last_blocks[index].get_or_insert_with(|| flow.last_block_in(ranges));
            Locator { cx, debug: &debug, flow: &flow, ranges, last_block }.locate(&records)
        };
        tree.scopes[index].locals.push(Local { node, location });
    }
    tree.add_retained_variables();
}

/// Sorts each value's homes by address, and leaves it in one at a time.
fn separate_homes(homes: &mut Vec<Home>) {
    homes.sort_by_key(|home| (home.value, home.range.start, Reverse(home.range.end)));
    let mut covered = None;
    homes.retain_mut(|home| {
        if let Some((value, end)) = covered
            && value == home.value
        {
            home.range.start = home.range.start.max(end);
        }
        if !home.range.is_empty() {
            covered = Some((home.value, home.range.end));
        }
        !home.range.is_empty()
    });
}

/// Each variable, the call that it was inlined at, and its records.
fn records_by_variable(cx: &Context, bindings: &[Binding]) -> Vec<(Md, Md, Vec<u32>)> {
    let mut variables = Vec::new();
    let mut positions = FxHashMap::default();
    for (record, binding) in bindings.iter().enumerate() {
        let inlined_at = SourceLocation::of(cx, binding.location).map_or(Md::NULL, |location| location.inlined_at);
        let position = *positions.entry((binding.variable, inlined_at)).or_insert(variables.len());
        if position == variables.len() {
            variables.push((binding.variable, inlined_at, Vec::new()));
        }
        variables[position].2.push(record as u32);
    }
    variables
}

fn overlap(first: &Fragment, second: &Fragment) -> bool {
    match (first, second) {
        (Some(first), Some(second)) => first.start < second.end && second.start < first.end,
        _ => true,
    }
}

/// Finds the locations of the variables of one scope.
struct Locator<'a> {
    cx: &'a Context,
    debug: &'a DebugRows,
    flow: &'a Flow<'a>,
    ranges: &'a [Range<u32>],
    last_block: u32,
}

impl Locator<'_> {
    fn binding(&self, record: u32) -> &Binding {
        &self.debug.bindings[record as usize]
    }

    fn operations(&self, record: u32) -> SmallVec<[u64; 8]> {
        self.cx
            .node(self.binding(record).expression)
            .map_or_else(SmallVec::new, |node| expression::numbers(self.cx, node))
    }

    fn hull(&self) -> Range<u32> {
        self.ranges[0].start..self.ranges[self.ranges.len() - 1].end
    }

    fn locate(&self, records: &[u32]) -> LocalLocation {
        let fragment_of = |&record: &u32| {
            expression::fragment(&self.operations(record)).map(|(start, size)| start..start.saturating_add(size))
        };
        let fragments: Vec<Fragment> = records.iter().map(fragment_of).collect();
        let mut distinct = fragments.clone();
        distinct.sort_by_key(|fragment| fragment.as_ref().map(|bits| (bits.start, bits.end)));
        distinct.dedup();
        let mut parts = Vec::new();
        for fragment in distinct {
            let mut stretches = Vec::new();
            for (range, record) in self.holding_records(records, &fragments, &fragment) {
                self.add_stretches(range, record, &mut stretches);
            }
            parts.push((fragment, stretches));
        }
        let mut list = join(&parts);
        list.retain(|(range, _)| {
            let next = self.ranges.partition_point(|own| own.end <= range.start);
            self.ranges.get(next).is_some_and(|own| own.start < range.end)
        });
        match &list[..] {
            [] => LocalLocation::Unavailable,
            [(range, _)] if *range == self.hull() => LocalLocation::Fixed(list.remove(0).1),
            _ => LocalLocation::List(list),
        }
    }

    fn holding_records(&self, records: &[u32], fragments: &[Fragment], fragment: &Fragment) -> Vec<(Range<u32>, u32)> {
        let mut firsts = FxHashMap::default();
        let mut events = Vec::new();
        for (&record, other) in records.iter().zip(fragments) {
            let binding = self.binding(record);
            if other == fragment {
                let meaning = (binding.kind == RecordKind::Declare, binding.expression, &binding.operands[..]);
                events.push(Event { record, holds: Some(*firsts.entry(meaning).or_insert(record)) });
            } else if overlap(other, fragment) {
                events.push(Event { record, holds: None });
            }
        }
        // A variable that is declared to be in the frame is there throughout its scope.
        if let (1, Some((&(true, _, [DebugOperand::Address(_)]), &record))) = (firsts.len(), firsts.iter().next()) {
            return vec![(self.hull(), record)];
        }
        self.flow.solve(events, self.last_block)
    }

    /// The home of a value at `offset`, and where that ends; or else where the next begins.
    fn home_at(&self, value: u32, offset: u32) -> (Option<Place>, u32) {
        let homes = &self.debug.homes;
        let next = homes.partition_point(|home| (home.value, home.range.end) <= (value, offset));
        match homes.get(next).filter(|home| home.value == value) {
            Some(home) if home.range.start <= offset => (Some(home.place), home.range.end),
            Some(home) => (None, home.range.start),
            None => (None, u32::MAX),
        }
    }

    fn add_stretches(&self, range: Range<u32>, record: u32, stretches: &mut Stretches) {
        let binding = self.binding(record);
        let operations = self.operations(record);
        let mut start = range.start.max(self.hull().start);
        let limit = range.end.min(self.hull().end);
        while start < limit {
            let mut end = limit;
            let mut place = |value| {
                let (place, until) = self.home_at(value, start);
                end = end.min(until);
                place
            };
            let inputs: Option<SmallVec<[Input; 2]>> = (binding.operands.iter())
                .map(|&operand| match operand {
                    DebugOperand::Value(value, width) => Some(Input::Value(place(value)?, width)),
                    DebugOperand::Pair(low, high) => Some(Input::Pair(place(low)?, place(high)?)),
                    DebugOperand::Const(constant) => Some(Input::Const(constant)),
                    DebugOperand::Address(address) => Some(Input::Address(address)),
                    DebugOperand::Unavailable => None,
                })
                .collect();
            let is_address = binding.kind == RecordKind::Declare;
            if let Some(described) = inputs.and_then(|inputs| describe(self.cx, &inputs, &operations, is_address)) {
                stretches.push((start..end, described));
            }
            start = end;
        }
    }
}

/// The locations of a whole variable, given those of its fragments in order of their bits.
fn join(parts: &[(Fragment, Stretches)]) -> Vec<(Range<u32>, Bytecode)> {
    let all = parts.iter().flat_map(|(_, stretches)| stretches);
    let mut cuts: Vec<u32> = all.flat_map(|(range, _)| [range.start, range.end]).collect();
    cuts.sort();
    cuts.dedup();
    let mut positions = vec![0; parts.len()];
    let mut list: Vec<(Range<u32>, Bytecode)> = Vec::new();
    for pair in cuts.windows(2) {
        let mut bytecode = Bytecode::new();
        let mut covered = 0;
        for ((fragment, stretches), position) in parts.iter().zip(&mut positions) {
            while stretches.get(*position).is_some_and(|(range, _)| range.end <= pair[0]) {
                *position += 1;
            }
            let Some((_, described)) = stretches.get(*position).filter(|(range, _)| range.start <= pair[0]) else {
                continue;
            };
            let Some(bits) = fragment else {
                bytecode = described.whole();
                break;
            };
            if bits.start >= covered && bits.end - bits.start > described.pieced_bits {
                push_piece(&mut bytecode, bits.start - covered);
                bytecode.extend_from_slice(&described.bytecode);
                push_piece(&mut bytecode, bits.end - bits.start - described.pieced_bits);
                covered = bits.end;
            }
        }
        match list.last_mut() {
            _ if bytecode.is_empty() => {}
            Some((range, same)) if range.end == pair[0] && *same == bytecode => range.end = pair[1],
            _ => list.push((pair[0]..pair[1], bytecode)),
        }
    }
    list
}
