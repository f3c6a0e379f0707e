//! `div-rem-pairs`: a quotient and a remainder of the same operands take one division.
//!
//! Where one instruction gives both, they are brought into one block, for the code generator to see. Elsewhere the
//! remainder is computed from the quotient.
//!
//! ```text
//! q = x / y; r = x % y    =>    q = x / y; r = x - q * y
//! ```

use rustc_hash::FxHashMap;
use sloyd_analysis::Facts;
use sloyd_ir::{Arch, Editor, Flags, Function, Inst, Opcode, Position, Value};
use sloyd_transform::without_line;

use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub struct DivRemPairs;

impl FunctionPass for DivRemPairs {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        for (division, remainder) in pairs(editor.function(), analyses) {
            let is_division_first = analyses.dominators(editor).value_dominates(editor, division.into(), remainder);
            let is_apart = editor.block_of(division) != editor.block_of(remainder);
            let has_both = has_divrem(editor.function(), division);
            if has_both && !is_apart {
                continue;
            }
            // Both are undefined for the same operands, so either may run wherever the other has.
            let (first, second) = if is_division_first { (division, remainder) } else { (remainder, division) };
            if has_both || !is_division_first {
                editor.move_inst(second, if has_both { Position::After(first) } else { Position::Before(first) });
                if is_apart {
                    editor.set_location(second, without_line(editor.cx, editor.location(first)));
                }
            }
            editor.set_flags(division, Flags::empty());
            if has_both {
                report.count("div-rem-pairs", "pairs brought together", 1);
            } else {
                decompose(editor, analyses, division, remainder);
                report.count("div-rem-pairs", "remainders decomposed", 1);
            }
        }
    }
}

/// Each a division and a remainder of which one dominates the other. No instruction is in two.
fn pairs(function: Function<'_>, analyses: &Analyses) -> Vec<(Inst, Inst)> {
    let mut unpaired: FxHashMap<(Opcode, Value, Value), Inst> = FxHashMap::default();
    let mut pairs = Vec::new();
    for inst in function.all_insts() {
        let opcode = function[inst].opcode;
        let partner = match opcode {
            Opcode::UDiv => Opcode::URem,
            Opcode::SDiv => Opcode::SRem,
            Opcode::URem => Opcode::UDiv,
            Opcode::SRem => Opcode::SDiv,
            _ => continue,
        };
        let dividend = function.operand(inst, 0);
        let divisor = function.operand(inst, 1);
        let dominates = |a: Inst, b: Inst| {
            let dominators = analyses.dominators(&function);
            dominators.is_reachable(function.block_of(b)) && dominators.value_dominates(&function, a.into(), b)
        };
        match unpaired.get(&(partner, dividend, divisor)) {
            Some(&other) if dominates(other, inst) || dominates(inst, other) => {
                unpaired.remove(&(partner, dividend, divisor));
                pairs.push(if matches!(opcode, Opcode::UDiv | Opcode::SDiv) { (inst, other) } else { (other, inst) });
            }
            _ => {
                unpaired.insert((opcode, dividend, divisor), inst);
            }
        }
    }
    pairs
}

/// Whether the processor's division also gives the remainder.
fn has_divrem(function: Function<'_>, division: Inst) -> bool {
    matches!(function.cx.triple.arch(), Arch::X86 | Arch::X86_64)
        && function[division].ty.int_width().is_some_and(|width| function.cx.layout().is_native_width(width))
}

fn decompose(editor: &mut Editor<'_>, analyses: &Analyses, division: Inst, remainder: Inst) {
    // Each operand is now used twice, and `undef` could be two numbers.
    for index in 0..2 {
        let operand = editor.operand(division, index);
        if !Facts::new(editor.function(), analyses).at(division).is_not_undef(operand) {
            editor.build_before(division);
            let frozen = editor.unary(Opcode::Freeze, Flags::empty(), operand);
            editor.set_operand(division, index, frozen);
        }
    }
    editor.build_before(remainder);
    let product = editor.binary(Opcode::Mul, Flags::empty(), division, editor.operand(division, 1));
    let rest = editor.binary(Opcode::Sub, Flags::empty(), editor.operand(division, 0), product);
    editor.take_name(rest, remainder);
    editor.replace(remainder, rest);
}
