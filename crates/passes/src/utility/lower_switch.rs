//! `lower-switch`: each `switch` becomes a balanced binary search. Neighbouring cases with one target form a range.

use sloyd_ir::{Block, Editor, Flags, Inst, Int, Md, Opcode, Position, Predicate, Type, Value};
use sloyd_transform::{SwitchCases, add_phi_entries, remove_phi_entries};

/// From `low` to `high`, in signed order.
struct Range {
    low: Int,
    high: Int,
    target: Block,
}

pub fn run(editor: &mut Editor<'_>) {
    let switches: Vec<Inst> = editor.all_insts().filter(|&inst| editor[inst].opcode == Opcode::Switch).collect();
    for switch in switches {
        let home = editor.block_of(switch);
        let cases = SwitchCases::of(editor.function(), home).expect("it ends in a switch");
        let location = editor.location(switch);
        let mut search = Search { editor, home, last: home, value: cases.value, default: cases.default, location };
        let ranges = search.ranges(&cases);
        let first = if ranges.is_empty() { search.leaf(None) } else { search.among(&ranges, None, None) };
        for target in editor.successors(home).collect::<Vec<Block>>() {
            remove_phi_entries(editor, home, target);
        }
        editor.build_before(switch);
        editor.branch(first);
        editor.erase(switch);
    }
}

struct Search<'a, 'e> {
    editor: &'a mut Editor<'e>,
    home: Block,
    /// The block after which the next one goes.
    last: Block,
    value: Value,
    default: Block,
    location: Md,
}

impl Search<'_, '_> {
    fn ranges(&self, switch: &SwitchCases) -> Vec<Range> {
        let cases = switch.cases.iter().filter(|case| case.target != switch.default);
        let mut cases: Vec<(Int, Block)> =
            cases.filter_map(|case| Some((self.editor.cx.as_int(case.constant)?, case.target))).collect();
        cases.sort_by(|(left, _), (right, _)| right.slt(left).cmp(&left.slt(right)));
        let mut ranges: Vec<Range> = Vec::new();
        for (number, target) in cases {
            match ranges.last_mut() {
                Some(last) if last.target == target && last.high.add_i64(1) == number => last.high = number,
                _ => ranges.push(Range { low: number.clone(), high: number, target }),
            }
        }
        ranges
    }

    fn new_block(&mut self, name: &str) -> Block {
        let block = self.editor.add_block();
        self.editor.move_block_after(block, self.last);
        self.editor.set_name(block, name);
        self.last = block;
        block
    }

    fn compare(&mut self, predicate: Predicate, value: Value, bound: &Int) -> Value {
        self.editor.compare(predicate, value, self.editor.cx.int(bound.clone())).into()
    }

    /// The block that chooses among some ranges. The value is known to be at least `least`, and below `limit`.
    fn among(&mut self, ranges: &[Range], least: Option<&Int>, limit: Option<&Int>) -> Block {
        if let [range] = ranges {
            let is_certain = least == Some(&range.low) && limit == Some(&range.high.add_i64(1));
            return self.leaf(Some((range, is_certain)));
        }
        let (node, (lower, upper)) = (self.new_block("NodeBlock"), ranges.split_at(ranges.len() / 2));
        let pivot = &upper[0].low;
        let (below, above) = (self.among(lower, least, Some(pivot)), self.among(upper, Some(pivot), limit));
        self.editor.build_at(Position::End(node), self.location);
        let is_below = self.compare(Predicate::Slt, self.value, pivot);
        self.end_with(&[is_below, below.into(), above.into()]);
        node
    }

    /// The block that tests for a range, unless the value is certain to be in it. With none, it goes to the default.
    fn leaf(&mut self, range: Option<(&Range, bool)>) -> Block {
        let leaf = self.new_block("LeafBlock");
        self.editor.build_at(Position::End(leaf), self.location);
        match range {
            None => self.end_with(&[self.default.into()]),
            Some((range, true)) => self.end_with(&[range.target.into()]),
            Some((Range { low, high, target }, false)) => {
                let is_inside = if low == high {
                    self.compare(Predicate::Eq, self.value, low)
                } else {
                    let offset =
                        self.editor.binary(Opcode::Sub, Flags::empty(), self.value, self.editor.cx.int(low.clone()));
                    self.compare(Predicate::Ule, offset.into(), &high.sub(low))
                };
                self.end_with(&[is_inside, (*target).into(), self.default.into()]);
            }
        }
        for target in self.editor.successors(leaf).collect::<Vec<Block>>() {
            add_phi_entries(self.editor, leaf, target, self.home, |value| value);
        }
        leaf
    }

    fn end_with(&mut self, operands: &[Value]) {
        self.editor.emit(Opcode::Br, Type::VOID, operands, Flags::empty(), sloyd_ir::Detail::None);
    }
}
