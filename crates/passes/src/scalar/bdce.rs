//! `bdce`: bit-tracking dead code elimination. What only gives bits that nothing [demands](DemandedBits) goes.
//!
//! ```text
//! trunc((a << 8 | b) to i8)    =>    trunc((0 | b) to i8)
//! ```
//!
//! A mask that changes no demanded bit goes too, and a `sext` whose new bits are not demanded becomes a `zext`.

use sloyd_analysis::{DemandedBits, Inspect};
use sloyd_ir::{Editor, Function, Inst, Opcode, Use, Value};
use sloyd_transform::{drop_poison_annotations, erase_dead};

use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub struct Bdce;

impl FunctionPass for Bdce {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        let demanded = DemandedBits::new(editor.function());
        let function = editor.function();
        let mut changed = Vec::new();
        let mut dead_uses: Vec<Use> = Vec::new();
        let mut needless: Vec<Inst> = Vec::new();
        for inst in function.all_insts() {
            // A mask leaves bits of its operand dead even where all of its own are demanded.
            if !demanded.is_partly_dead(inst) && !matches!(function[inst].opcode, Opcode::And | Opcode::Or) {
                continue;
            }
            for (index, operand) in function.operands(inst).iter().enumerate() {
                if !operand.is_const() && demanded.is_dead_operand(function, inst, index) {
                    dead_uses.push(function.operand_use(inst, index));
                    changed.push(inst);
                }
            }
            if demanded.is_partly_dead(inst) && is_needless(function, &demanded, inst) {
                needless.push(inst);
                changed.push(inst);
            }
        }
        if changed.is_empty() {
            return;
        }
        report.count("bdce", "operands made zero", dead_uses.len());
        report.count("bdce", "masks and extensions simplified", needless.len());
        drop_promises(editor, &demanded, changed);
        let mut unused: Vec<Value> = Vec::new();
        for slot in dead_uses {
            let old = editor.used_value(slot);
            unused.push(old);
            editor.set_use(slot, editor.cx.zero(editor.type_of(old)));
        }
        for inst in needless {
            let mut simpler = editor.operand(inst, 0);
            if editor[inst].opcode == Opcode::SExt {
                editor.build_before(inst);
                simpler = editor.cast(Opcode::ZExt, simpler, editor[inst].ty).into();
                editor.take_name(simpler, inst);
                unused.push(simpler);
            }
            // Debug records stay behind, since they want all the bits.
            for slot in editor.uses(inst).collect::<Vec<Use>>() {
                editor.set_one_use(slot, simpler);
            }
            unused.push(inst.into());
        }
        erase_dead(editor, unused);
    }
}

/// Whether it is a mask that changes no demanded bit, or a `sext` of whose copies of the sign none is demanded.
fn is_needless(function: Function<'_>, demanded: &DemandedBits, inst: Inst) -> bool {
    let wanted = demanded.of(inst);
    let mask = || function.int(function.operand(inst, 1));
    match function[inst].opcode {
        Opcode::SExt => function.int_width(function.operand(inst, 0)) >= Some(wanted.active_bits()),
        Opcode::And => mask().is_some_and(|mask| wanted.is_subset_of(&mask)),
        Opcode::Or | Opcode::Xor => mask().is_some_and(|mask| !wanted.intersects(&mask)),
        _ => false,
    }
}

/// Drops the flags of these instructions, and of all that a change in their dead bits can reach.
fn drop_promises(editor: &mut Editor<'_>, demanded: &DemandedBits, mut pending: Vec<Inst>) {
    let mut is_done = vec![false; editor.inst_slots()];
    while let Some(inst) = pending.pop() {
        if !std::mem::replace(&mut is_done[inst.index()], true) {
            drop_poison_annotations(editor, inst);
            if demanded.is_partly_dead(inst) {
                pending.extend(editor.users(inst));
            }
        }
    }
}
