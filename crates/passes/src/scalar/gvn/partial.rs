//! Scalar PRE: an expression that all the blocks before a join compute, or all but one, becomes a phi.
//!
//! ```text
//! if (c) use(a + b); use(a + b)   =>   if (c) use(t = a + b); else t = a + b; use(t)
//! ```

use sloyd_analysis::cfg::{Blocks, Insts, inner_insts, phi_translate, terminator_of, unconditional_successor};
use sloyd_analysis::{Effects, Expression};
use sloyd_ir::{Block, DomTree, Editor, Inst, Md, Opcode, Position, Value};
use smallvec::SmallVec;

use super::{Leaders, key_of};

const MAX_SOURCES: usize = 8;

pub fn complete(editor: &mut Editor<'_>, dominators: &DomTree, leaders: &mut Leaders, join: Block) {
    let sources: Blocks = editor.predecessors(join).take(MAX_SOURCES + 1).collect();
    let is_forward = |&from: &Block| dominators.is_reachable(from) && !dominators.dominates(join, from);
    if sources.len() > MAX_SOURCES || !sources.iter().all(is_forward) {
        return;
    }
    let mut is_bound_to_run = true;
    for inst in inner_insts(editor, join).collect::<Insts>() {
        let goes_on = editor.function().always_continues(inst);
        complete_one(editor, dominators, leaders, &sources, inst, is_bound_to_run);
        is_bound_to_run &= goes_on;
    }
}

fn complete_one(
    editor: &mut Editor<'_>,
    dominators: &DomTree,
    leaders: &mut Leaders,
    sources: &[Block],
    inst: Inst,
    is_bound_to_run: bool,
) {
    let function = editor.function();
    let join = function.block_of(inst);
    let opcode = function[inst].opcode;
    // Code generators fold these into their users, which a phi would prevent.
    let is_cheap = opcode.is_compare() || matches!(opcode, Opcode::GetElementPtr | Opcode::Call | Opcode::Freeze);
    let is_ready = |operand: &Value| {
        operand.as_inst().is_none_or(|def| function.block_of(def) != join || function[def].opcode == Opcode::Phi)
    };
    if is_cheap || !function.operands(inst).iter().all(is_ready) || Expression::of_wrapped(function, inst).is_some() {
        return;
    }
    let Some(key) = key_of(function, inst) else { return };
    let mut found: SmallVec<[(Inst, Block); 4]> = SmallVec::new();
    let mut missing = None;
    for &from in sources {
        let Some(key) = key.with_operands(|value| phi_translate(&function, value, from, join)) else { return };
        match leaders.find(function, dominators, &key, from) {
            Some(leader) => found.push((leader, from)),
            None if missing.is_none() => missing = Some((key, from)),
            None => return,
        }
    }
    if let Some((key, from)) = missing {
        if unconditional_successor(&function, from).is_none() || !is_bound_to_run && !function.is_speculatable(inst) {
            return;
        }
        let copy = editor.duplicate(inst, Position::Before(terminator_of(editor, from)));
        for index in 0..editor.operands(copy).len() {
            editor.set_operand(copy, index, phi_translate(editor, editor.operand(copy, index), from, join));
        }
        leaders.0.entry(key).or_default().push(copy);
        found.insert(sources.iter().position(|&source| source == from).expect("it is one of them"), (copy, from));
    }
    editor.build_at(Position::Start(join), Md::NULL);
    let phi = editor.phi(editor[inst].ty, &[]);
    for (leader, from) in found {
        sloyd_transform::intersect_flags_and_metadata(editor, leader, inst);
        editor.add_incoming(phi, leader, from);
    }
    editor.take_name(phi, inst);
    editor.replace(inst, phi);
}
