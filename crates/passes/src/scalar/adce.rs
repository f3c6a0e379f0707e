//! `adce`: whatever no effect depends on is removed, cycles of phis too. Branches stay.

use sloyd_analysis::Effects;
use sloyd_ir::{Editor, Inst};
use sloyd_transform::{erase_dead, erase_with_poison};

use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub struct Adce;

impl FunctionPass for Adce {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        let (function, mut is_live) = (editor.function(), vec![false; editor.inst_slots()]);
        let mut pending: Vec<Inst> = function.all_insts().filter(|&inst| !function.is_removable(inst)).collect();
        pending.iter().for_each(|root| is_live[root.index()] = true);
        while let Some(inst) = pending.pop() {
            let operands = function.operands(inst).iter().filter_map(|operand| operand.as_inst());
            pending.extend(operands.filter(|operand| !std::mem::replace(&mut is_live[operand.index()], true)));
        }
        let dead: Vec<Inst> = function.all_insts().filter(|inst| !is_live[inst.index()]).collect();
        report.count("adce", "instructions removed", dead.len());
        // Those that can go in order keep their variables' values.
        erase_dead(editor, dead.iter().map(|&inst| inst.into()));
        for inst in dead {
            if !editor.is_erased(inst) {
                erase_with_poison(editor, inst);
            }
        }
    }
}
