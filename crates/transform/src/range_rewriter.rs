//! Rewrites a function by the constants and the ranges that are known of its values.

use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::sccp::Solver;
use sloyd_analysis::{Analyses, Effects, Facts, Range};
use sloyd_ir::{Block, Detail, Editor, Flags, Inst, Opcode, TailKind, Value};

use crate::{SwitchCases, change_to_unreachable, remove_unreachable, set_branch};

/// Rewrites a function by what the solver has found, and gives the number of values replaced.
pub fn apply_solution(editor: &mut Editor<'_>, analyses: &Analyses, solver: &Solver) -> usize {
    let (blocks, mut replaced): (Vec<Block>, _) = (editor.blocks().filter(|&block| solver.is_live(block)).collect(), 0);
    let constant = |editor: &Editor<'_>, value: Value| solver.constant(editor.function(), value);
    for arg in editor.args() {
        constant(editor, arg.into()).into_iter().for_each(|known| editor.replace_uses(arg, known));
    }
    for &block in &blocks {
        let mut next = editor.first_inst(block);
        while let Some(inst) = next {
            next = editor.next(inst);
            let must_be_returned = || {
                editor
                    .function()
                    .call(inst)
                    .is_some_and(|call| call.info.tail == TailKind::MustTail || !call.info.bundles.is_empty())
            };
            let Some(known) = constant(editor, inst.into()).filter(|_| !must_be_returned()) else {
                use_settled_operands(editor, solver, analyses, inst);
                strengthen(editor, solver, analyses, inst);
                continue;
            };
            editor.replace_uses(inst, known);
            if editor.function().is_removable(inst) {
                editor.erase(inst);
            }
            replaced += 1;
        }
    }
    blocks.iter().for_each(|&block| _ = drop_untaken_edges(editor, solver, block));
    if blocks.len() < editor.blocks().count() {
        remove_unreachable(editor);
    }
    replaced
}

fn drop_untaken_edges(editor: &mut Editor<'_>, solver: &Solver, block: Block) -> Option<()> {
    editor.successors(block).find(|&target| !solver.is_taken(block, target))?;
    let taken =
        sloyd_analysis::cfg::distinct(editor.successors(block).filter(|&target| solver.is_taken(block, target)));
    match taken[..] {
        [] => change_to_unreachable(editor, terminator_of(editor, block)),
        [only] => set_branch(editor, block, only),
        _ => {
            let mut switch = SwitchCases::of(editor.function(), block)?;
            switch.retain(|case| taken.contains(&case.target));
            if !taken.contains(&switch.default) {
                switch.default = crate::new_unreachable(editor, switch.default, "default.unreachable");
            }
            switch.write(editor, block, block);
        }
    }
    Some(())
}

/// Puts in the constants that conditions show operands to be.
fn use_settled_operands(editor: &mut Editor<'_>, solver: &Solver, analyses: &Analyses, inst: Inst) {
    for index in 0..if editor[inst].opcode == Opcode::Phi { 0 } else { editor.operands(inst).len() } {
        let facts = Facts::new(editor.function(), analyses).at(inst);
        if let Some(constant) = solver.settled_constant(facts, editor.operand(inst, index)) {
            editor.set_operand(inst, index, constant);
        }
    }
}

/// Gives an instruction the flags, or the unsigned form, that its operands' ranges allow.
fn strengthen(editor: &mut Editor<'_>, solver: &Solver, analyses: &Analyses, inst: Inst) -> Option<()> {
    use Opcode::*;
    let (function, opcode, flags) = (editor.function(), editor[inst].opcode, editor[inst].flags);
    let facts = Facts::new(function, analyses).at(inst);
    let of = |index: usize| {
        let operand = function.operand(inst, index);
        let range = solver
            .state_at(facts, operand)
            .range(function.cx)
            .filter(|_| !solver.has_met_undef || facts.is_not_undef(operand));
        range.or_else(|| function.type_of(operand).int_width().map(Range::full))
    };
    let is_non_negative = |index: usize| of(index).is_some_and(|range| !range.bounds(true).0.is_negative());
    let (unsigned, added) = match opcode {
        Add | Sub | Mul => {
            let (a, b) = (of(0)?, of(1)?);
            let fits = |(signed, flag): (bool, Flags)| (a.overflows(opcode, signed, &b) == Some(false)).then_some(flag);
            (opcode, [(false, Flags::NUW), (true, Flags::NSW)].into_iter().filter_map(fits).collect())
        }
        Shl => {
            let (range, most) = (of(0)?, of(1)?.bounds(false).1.to_u64()?);
            let (low, high) = range.bounds(true);
            let needed = [
                (range.bounds(false).1.active_bits(), Flags::NUW),
                (low.significant_bits().max(high.significant_bits()), Flags::NSW),
            ];
            let fits = |&(bits, _): &(u32, Flags)| u64::from(bits).saturating_add(most) <= range.width().into();
            (opcode, needed.into_iter().filter(fits).map(|(_, flag)| flag).collect())
        }
        GetElementPtr if flags.contains(Flags::NUSW) && (1..function.operands(inst).len()).all(is_non_negative) => {
            (opcode, Flags::NUW)
        }
        And => {
            let mask = function.as_int(function.operand(inst, 1))?;
            let is_kept = of(0)?.bounds(false).1.active_bits() <= mask.not().trailing_zeros();
            return is_kept.then(|| editor.replace(inst, editor.operand(inst, 0)));
        }
        Trunc => {
            let (range, width) = (of(0)?, editor[inst].ty.int_width()?);
            let (low, high) = range.bounds(true);
            let fits = [
                (range.bounds(false).1.active_bits(), Flags::NUW),
                (low.significant_bits().max(high.significant_bits()), Flags::NSW),
            ];
            (opcode, fits.into_iter().filter(|&(needed, _)| needed <= width).map(|(_, flag)| flag).collect())
        }
        SExt | ZExt if is_non_negative(0) => (ZExt, Flags::NNEG),
        SiToFp | UiToFp if is_non_negative(0) => (UiToFp, Flags::NNEG),
        AShr if is_non_negative(0) => (LShr, flags),
        SDiv | SRem if is_non_negative(0) && is_non_negative(1) => (if opcode == SDiv { UDiv } else { URem }, flags),
        _ => return None,
    };
    if unsigned == opcode {
        editor.set_flags(inst, flags | added);
    } else {
        let (ty, operands): (_, smallvec::SmallVec<[Value; 2]>) = (editor[inst].ty, editor.operands(inst).into());
        editor.build_before(inst);
        let built = editor.emit(unsigned, ty, &operands, added, Detail::None);
        editor.take_name(built, inst);
        editor.replace(inst, built);
    }
    Some(())
}
