//! Laying out a copy's blocks, and estimating what the result saves.

use std::ops::AddAssign;

use iced_x86::{Code, Instruction};

use super::{Copy, Line, Mark, Target};
use crate::analysis::{Action, Node, NodeId};
use crate::unwind::Row;
use crate::x86::REGISTERS;

/// Only the accesses of moves are counted: all others are the same in a copy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    pub accesses: f64,
    pub instructions: f64,
}

impl Work {
    pub(super) fn of_node(node: &Node) -> Self {
        let is_access = matches!(node.action, Action::Copy { to, from } if to.max(from) >= REGISTERS);
        Self { accesses: is_access.into(), instructions: (!node.is_nop()).into() }
    }

    fn of_line(line: &Line) -> Self {
        let has_memory = line.instruction.op_kinds().any(|kind| kind == iced_x86::OpKind::Memory);
        let is_access =
            line.instruction.is_stack_instruction() || has_memory && line.instruction.code() != Code::Lea_r64_m;
        Self { accesses: (is_access && line.origin.is_none()).into(), instructions: 1.0 }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { accesses: self.accesses * factor, instructions: self.instructions * factor }
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.accesses += other.accesses;
        self.instructions += other.instructions;
    }
}

#[derive(Default)]
pub struct Block {
    pub lines: Vec<Line>,
    pub marks: Vec<Mark>,
    /// What the original does in its place.
    pub replaced: Work,
    /// True at the end.
    pub row: Option<Row>,
    pub end: End,
}

#[derive(Clone, Copy, Default)]
pub enum End {
    #[default]
    Stop,
    Jump(Target),
    /// The first target is the one for which the condition holds.
    Branch {
        origin: NodeId,
        instruction: Instruction,
        chance: f64,
        targets: [Target; 2],
    },
}

impl End {
    fn edges(self) -> impl Iterator<Item = (Target, f64)> {
        let edges = match self {
            Self::Stop => [None, None],
            Self::Jump(target) => [Some((target, 1.0)), None],
            Self::Branch { chance, targets, .. } => [Some((targets[0], chance)), Some((targets[1], 1.0 - chance))],
        };
        edges.into_iter().flatten()
    }
}

/// Skips blocks that only jump.
fn threaded(blocks: &[Block], mut target: Target) -> Target {
    for _ in blocks {
        match target {
            Target::Inside(block) if blocks[block].lines.is_empty() => match blocks[block].end {
                End::Jump(next) => target = next,
                _ => break,
            },
            _ => break,
        }
    }
    target
}

/// Hands the marks at the end of a block, which have no line of their own, to a block that only it leads to.
fn pass_marks_on(blocks: &mut [Block], order: &[usize]) {
    let mut entrances = vec![0; blocks.len()];
    for (target, _) in blocks.iter().flat_map(|block| block.end.edges()) {
        if let Target::Inside(to) = target {
            entrances[to] += 1;
        }
    }
    for &index in order {
        let Block { lines, marks, end, .. } = &mut blocks[index];
        if let End::Jump(Target::Inside(next)) = *end
            && entrances[next] == 1
        {
            let last: Vec<_> = marks.extract_if(.., |mark| mark.line == lines.len() && mark.is_done).collect();
            blocks[next].marks.splice(..0, last.into_iter().map(|mark| Mark { line: 0, ..mark }));
        }
    }
}

pub fn lay_out(blocks: &mut [Block], order: &[usize]) -> Copy {
    pass_marks_on(blocks, order);
    let frequencies = frequencies(blocks, order);
    let mut saved = Work::default();
    blocks.iter().zip(&frequencies).for_each(|(block, &frequency)| saved += block.replaced.times(frequency));
    // A landing pad must be inside the copy, even if it only jumps.
    let pads: Vec<_> = blocks.iter().flat_map(|block| &block.lines).filter_map(|line| line.target).collect();
    let is_kept = |&block: &usize| {
        let label = Target::Inside(block);
        block == 0 || threaded(blocks, label) == label || pads.contains(&label)
    };
    let mut order: Vec<_> = order.iter().copied().filter(is_kept).collect();
    order.sort_by_key(|&block| frequencies[block] < 0.005);

    let (mut lines, mut marks, mut starts) = (Vec::new(), Vec::new(), vec![0; blocks.len()]);
    for (position, &index) in order.iter().enumerate() {
        let (block, following) = (&blocks[index], order.get(position + 1).copied().map(Target::Inside));
        starts[index] = lines.len();
        let mut push = |line: Line, chance: f64| {
            saved += Work::of_line(&line).times(-frequencies[index] * chance);
            lines.push(line);
        };
        block.lines.iter().for_each(|&line| push(line, 1.0));
        let row = block.row.unwrap_or(Row::ENTRY);
        let mut edges: Vec<_> = block.end.edges().map(|(target, chance)| (threaded(blocks, target), chance)).collect();
        if let End::Branch { origin, mut instruction, chance, .. } = block.end {
            if Some(edges[0].0) == following || Some(edges[1].0) != following && chance < 0.5 {
                instruction.negate_condition_code();
                edges.swap(0, 1);
            }
            push(Line { instruction, row, origin: Some(origin), target: Some(edges.remove(0).0) }, 1.0);
        }
        if let Some((target, chance)) = edges.pop().filter(|&(target, _)| Some(target) != following) {
            push(Line { instruction: super::assemble::near_jump(), row, origin: None, target: Some(target) }, chance);
        }
        let placed = block.marks.iter().map(|&mark| Mark { line: starts[index] + mark.line, ..mark });
        marks.extend(placed.filter(|mark| mark.line < lines.len()));
    }
    for line in &mut lines {
        if let Some(Target::Inside(block)) = &mut line.target {
            *block = starts[*block];
        }
    }
    Copy { lines, marks, saved }
}

/// How often each block runs in one call. The equations are solved exactly, by eliminating blocks from last to first:
/// iteration would lose the flow out of long loops, and with it the cost of the exits.
fn frequencies(blocks: &[Block], order: &[usize]) -> Vec<f64> {
    /// Keeps the frequency of an endless loop finite.
    const LEAST_LEAK: f64 = 1e-9;
    let count = blocks.len();
    // For each block, the chance of going there from each other.
    let mut sources = vec![std::collections::BTreeMap::<usize, f64>::new(); count];
    let mut targets = vec![Vec::new(); count];
    for (from, block) in blocks.iter().enumerate() {
        for (target, chance) in block.end.edges() {
            if let Target::Inside(to) = target {
                *sources[to].entry(from).or_default() += chance;
                targets[from].push(to);
            }
        }
    }
    let mut is_eliminated = vec![false; count];
    for &block in order.iter().rev() {
        is_eliminated[block] = true;
        let leak = (1.0 - sources[block].remove(&block).unwrap_or(0.0)).max(LEAST_LEAK);
        sources[block].values_mut().for_each(|chance| *chance /= leak);
        let own = sources[block].clone();
        for to in std::mem::take(&mut targets[block]).into_iter().filter(|&to| !is_eliminated[to]) {
            let Some(onward) = sources[to].remove(&block) else { continue };
            for (&from, chance) in &own {
                *sources[to].entry(from).or_default() += chance * onward;
                targets[from].push(to);
            }
        }
    }
    let mut frequencies = vec![0.0; count];
    frequencies[0] = 1.0;
    for &block in &order[1..] {
        frequencies[block] = sources[block].iter().map(|(&from, chance)| frequencies[from] * chance).sum();
    }
    frequencies
}
