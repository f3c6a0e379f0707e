//! Lean copies: a function's likely paths, written again with only as much of a frame as they need.
//!
//! The copy runs the original's instructions in the same order, but puts off whatever merely moves a value: a save, a
//! spill, a copy between registers, a change of rsp. A [`state::State`] records where each of the original's values
//! really is. What is never needed is never done. Where an unlikely path branches off, the copy catches up with all that
//! it has put off, and jumps into the original, which is still there.
//!
//! ```text
//! f:  push rbx                    f.lean:  test edi, edi
//!     mov  rbx, rsi                        js   1f
//!     test edi, edi                        mov  eax, [rsi]
//!     js   .slow                           ret
//!     mov  eax, [rbx]             1:       push rbx
//!     pop  rbx                             mov  rbx, rsi
//!     ret                                  jmp  .slow
//! ```
//!
//! A slot is only ever written with what the original has there, so no path makes more accesses than it did.

mod assemble;
mod emitter;
mod estimate;
mod region;
mod state;
mod translate;

use iced_x86::Instruction;

pub use assemble::{Assembled, Placement, assemble};
pub use estimate::Work;

use crate::analysis::{Body, Function, Needs, NodeId, Part, Program};
use crate::unwind::Row;
use crate::weights::Weights;

/// The function to copy, and what is known about it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub program: &'a Program<'a>,
    pub function: &'a Function,
    pub body: &'a Body,
    pub needs: &'a Needs,
    /// The end of the jump that will replace the original's first instructions.
    pub patch_end: u64,
}

impl<'a> Subject<'a> {
    /// The part that has the entry.
    pub fn part(self) -> &'a Part<'a> {
        &self.program.code.parts[self.function.parts[0]]
    }
}

#[derive(Clone)]
pub struct Copy {
    pub lines: Vec<Line>,
    /// In the order of their lines.
    pub marks: Vec<Mark>,
    /// The expected saving in one call.
    pub saved: Work,
}

#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub instruction: Instruction,
    /// True before the instruction.
    pub row: Row,
    /// The instruction of the original whose work this does. The others only move values or jump.
    pub origin: Option<NodeId>,
    /// Of a jump, or the landing pad of a call.
    pub target: Option<Target>,
}

/// Where the original would be, for the line table.
#[derive(Clone, Copy)]
pub struct Mark {
    /// The index of the line before which it holds.
    pub line: usize,
    /// The address of an instruction.
    pub original: u64,
    /// The copy does that instruction's work here, or puts it off. Otherwise it is only on its way there.
    pub is_done: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// A block, or once the blocks are laid out a line.
    Inside(usize),
    Address(u64),
}

/// The best of several copies that differ in how far they follow the function, if any is worth having.
pub fn plan(subject: Subject, weights: &Weights, max_lines: usize) -> Option<Copy> {
    const LEAST_BENEFIT: f64 = 0.5;
    const COST_OF_A_LINE: f64 = 0.004;
    let benefit =
        |copy: &Copy| copy.saved.accesses + copy.saved.instructions / 2.0 - copy.lines.len() as f64 * COST_OF_A_LINE;
    let reaches = [(0.15, false), (0.01, false), (0.15, true), (0.01, true)];
    let copies = reaches.into_iter().filter_map(|(least_frequency, includes_calls)| {
        region::build(subject, weights, region::Reach { least_frequency, includes_calls, max_lines })
    });
    let useful = copies.filter(|copy| copy.saved.accesses > 0.0 && benefit(copy) >= LEAST_BENEFIT);
    useful.reduce(|best, copy| if benefit(&copy) > benefit(&best) { copy } else { best })
}
