//! `aggressive-instcombine`: the patterns that span too many instructions for the combiner to try at every change.
//!
//! Narrow [loads](loads) and [stores](stores) are merged, truncated [expression graphs](narrow) are computed in the
//! narrow type, and [idioms](idioms) become intrinsics. One walk finds the instructions at which each may end.

mod idioms;
mod loads;
mod narrow;
mod stores;

use sloyd_ir::{Editor, Function, Inst, Opcode, Value};
use sloyd_transform::erase_dead;

use crate::{Analyses, FunctionPass, Report};

const NAME: &str = "aggressive-instcombine";

#[derive(Default)]
pub struct AggressiveInstCombine;

impl FunctionPass for AggressiveInstCombine {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let roots: Vec<Inst> = editor.all_insts().filter(|&inst| may_end_pattern(editor.function(), inst)).collect();
        for root in roots {
            // Unreachable code may use its own results.
            if editor.is_erased(root) || !analyses.dominators(editor).is_reachable(editor.block_of(root)) {
                continue;
            }
            let (what, simpler) = match editor[root].opcode {
                Opcode::Store => {
                    report.count(NAME, "stores merged", stores::merge(editor, analyses, root));
                    continue;
                }
                Opcode::Or => ("loads merged", loads::merge(editor, analyses, root)),
                Opcode::Trunc => ("expressions narrowed", narrow::narrow(editor, analyses, root)),
                Opcode::LShr => ("population counts", idioms::population_count(editor, root)),
                Opcode::Load => ("tables of trailing zeros", idioms::trailing_zeros(editor, root)),
                _ => ("guarded funnel shifts", idioms::guarded_funnel_shift(editor, root)),
            };
            if let Some(simpler) = simpler {
                editor.replace_uses(root, simpler);
                erase_dead(editor, [Value::from(root)]);
                report.count(NAME, what, 1);
            }
        }
    }
}

/// A first look, which rules out nearly all instructions.
fn may_end_pattern(function: Function<'_>, inst: Inst) -> bool {
    let has = |value: Value, opcode: Opcode| function.as_op(value, opcode).is_some();
    let first = || function.operand(inst, 0);
    match function[inst].opcode {
        Opcode::Or => {
            function[inst].ty.int_width() >= Some(16)
                && function.single_use(inst).is_none_or(|slot| function[function.user(slot)].opcode != Opcode::Or)
        }
        Opcode::Store => has(first(), Opcode::Trunc),
        Opcode::Trunc => first().as_inst().is_some_and(|wide| narrow::is_operation(function[wide].opcode)),
        Opcode::LShr => has(first(), Opcode::Mul),
        Opcode::Load => {
            let address = function.as_op(first(), Opcode::GetElementPtr);
            function[inst].ty.is_int() && address.is_some_and(|address| function.operand(address, 0).is_const())
        }
        Opcode::Phi => {
            function[inst].ty.is_int()
                && function.operands(inst).len() == 2
                && function.operands(inst).iter().any(|&value| has(value, Opcode::Or))
        }
        _ => false,
    }
}

/// Some bits of an integer, and the access that has them in memory.
#[derive(Clone, Copy)]
struct Piece {
    access: Inst,
    /// The position of its lowest bit in the integer.
    shift: u32,
    bits: u32,
    /// In bytes, from an address that the pieces share.
    offset: i64,
}

/// Pieces that are neighbours both in an integer and in memory, so that one access can do for all.
struct Run<'a> {
    /// From the lowest bits up.
    pieces: &'a [Piece],
    bits: u32,
    /// Whether memory has the bytes in the order that the target does not use.
    is_swapped: bool,
}

impl<'a> Run<'a> {
    /// The longest that starts with the first of these pieces, which are in the order of their shifts.
    fn longest(function: Function<'_>, pieces: &'a [Piece]) -> Option<Self> {
        let layout = function.cx.layout();
        let widest = layout.native_widths.iter().copied().max().unwrap_or(64).min(64);
        let is_rising = pieces.get(1)?.offset > pieces[0].offset;
        let is_swapped = is_rising == layout.big_endian;
        let mut bits = pieces[0].bits;
        let mut longest = None;
        for (index, pair) in pieces.windows(2).enumerate() {
            let [low, high] = [pair[0], pair[1]];
            let [before, after] = if is_rising { [low, high] } else { [high, low] };
            bits += high.bits;
            if high.shift != low.shift + low.bits
                || before.offset.checked_add((before.bits / 8).into()) != Some(after.offset)
                || is_swapped && (low.bits != 8 || high.bits != 8)
                || bits > widest
            {
                break;
            }
            if bits.is_power_of_two() {
                longest = Some(Self { pieces: &pieces[..index + 2], bits, is_swapped });
            }
        }
        longest
    }

    /// The access at the lowest address.
    fn lowest(&self) -> Inst {
        self.pieces.iter().min_by_key(|piece| piece.offset).expect("a run has pieces").access
    }

    /// The access that runs last. All are in one block.
    fn last(&self, function: Function<'_>) -> Inst {
        let later = |a: Inst, b: Inst| if function.comes_before(a, b) { b } else { a };
        self.pieces.iter().map(|piece| piece.access).reduce(later).expect("a run has pieces")
    }

    /// Whether each access may move down to the last one. `may_pass` is asked of it and each instruction on the way.
    fn may_gather(&self, function: Function<'_>, may_pass: impl Fn(Inst, Inst) -> bool) -> bool {
        const MAX_DISTANCE: usize = 64;
        let last = self.last(function);
        self.pieces.iter().all(|piece| {
            let mut inst = piece.access;
            for _ in 0..MAX_DISTANCE {
                if inst == last {
                    return true;
                }
                if !self.pieces.iter().any(|own| own.access == inst) && !may_pass(piece.access, inst) {
                    return false;
                }
                inst = function.next(inst).expect("the last access follows");
            }
            false
        })
    }
}
