//! `correlated-propagation`: simplifies instructions by what the branches that lead to them say of their operands. The
//! ranges come from [`LazyRanges`], and the rewrites from [`RangeRewrite`].
//!
//! ```text
//! if (x >= 0 && x < 10) { a = x < 20; b = x / 3; }    =>    if (x >= 0 && x < 10) { a = true; b = x /u 3; }
//! ```

use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::{Facts, LazyRanges, constant_on_edge};
use sloyd_ir::{Editor, Inst, Opcode};
use sloyd_transform::{RangeRewrite, SwitchCases, fold_terminator};

use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub struct CorrelatedPropagation;

impl FunctionPass for CorrelatedPropagation {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if editor.next_block(editor.entry()).is_none() {
            return;
        }
        let ranges = LazyRanges::default();
        // Edges go only at the end, so that the dominators hold until then.
        let mut switches = Vec::new();
        let mut changed = 0;
        for &block in analyses.dominators(editor).reverse_postorder() {
            let mut next = editor.first_inst(block);
            while let Some(inst) = next {
                next = editor.next(inst);
                let facts = Facts::new(editor.function(), analyses);
                match editor[inst].opcode {
                    Opcode::Phi => changed += usize::from(use_constants_on_edges(editor, inst)),
                    Opcode::Switch => {
                        switches.extend(possible_cases(facts, &ranges, inst).map(|switch| (block, switch)))
                    }
                    _ => {
                        if let Some(rewrite) = find_rewrite(facts, &ranges, inst) {
                            rewrite.apply(editor, inst);
                            changed += 1;
                        }
                    }
                }
            }
        }
        report.count("correlated-propagation", "instructions improved", changed + switches.len());
        for (block, mut switch) in switches {
            switch.value = editor.operand(terminator_of(editor, block), 0);
            switch.write(editor, block, block);
            fold_terminator(editor, block);
        }
    }
}

#[inline]
fn find_rewrite(facts: Facts<'_>, ranges: &LazyRanges, inst: Inst) -> Option<RangeRewrite> {
    use Opcode::*;
    let function = facts.function;
    let rewriter = match function[inst].opcode {
        ICmp => RangeRewrite::simplify_compare,
        SExt | SiToFp | AShr | SDiv | SRem => RangeRewrite::make_unsigned,
        UDiv | URem => RangeRewrite::simplify_division,
        Call => RangeRewrite::simplify_min_max,
        _ => return None,
    };
    if !function.type_of(function.operand(inst, 0)).is_int() {
        return None;
    }
    rewriter(function, inst, &|operand| ranges.at(facts, operand, inst))
}

/// The switch without the cases that its value's range rules out, if there are any.
fn possible_cases(facts: Facts<'_>, ranges: &LazyRanges, switch: Inst) -> Option<SwitchCases> {
    let function = facts.function;
    let possible = ranges.at(facts, function.operand(switch, 0), switch);
    if possible.is_full() {
        return None;
    }
    let mut cases = SwitchCases::of(function, function.block_of(switch))?;
    let has_fewer =
        cases.retain(|case| function.cx.as_int(case.constant).is_none_or(|number| possible.contains(&number)));
    has_fewer.then_some(cases)
}

/// An incoming value that the branch on its edge has just found equal to a constant is that constant.
fn use_constants_on_edges(editor: &mut Editor<'_>, phi: Inst) -> bool {
    if !editor[phi].ty.is_int() {
        return false;
    }
    let mut changed = false;
    for index in 0..editor.operands(phi).len() {
        let value = editor.operand(phi, index);
        let from = editor.incoming_block(phi, index);
        if let Some(constant) = constant_on_edge(editor.function(), value, from, editor.block_of(phi)) {
            editor.set_operand(phi, index, constant);
            changed = true;
        }
    }
    changed
}
