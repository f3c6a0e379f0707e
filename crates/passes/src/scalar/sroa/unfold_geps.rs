//! Moves a `getelementptr` into the phi or the select that gives its base or its index, so that each option is an
//! address at a constant offset.
//!
//! ```text
//! gep (select %c, %a, %b), 4     =>    select %c, (gep %a, 4), (gep %b, 4)
//! gep %a, (phi [0, x], [1, y])   =>    phi [(gep %a, 0), x], [(gep %a, 1), y]
//! ```

use rustc_hash::FxHashMap;
use sloyd_analysis::Pointers;
use sloyd_analysis::cfg::terminator_of;
use sloyd_ir::{Block, Detail, Editor, Function, Inst, MdKind, Opcode, Position, Value};

use smallvec::SmallVec;

use super::slices::{is_choice, options};

/// Each option gets a copy of the `getelementptr`.
const MAX_OPTIONS: usize = 32;

pub fn is_unfoldable(function: Function<'_>, gep: Inst) -> bool {
    chosen_operand(function, gep).is_some()
}

/// The position of the operand that is a phi or a select, and that instruction, if all else is constant.
fn chosen_operand(function: Function<'_>, gep: Inst) -> Option<(usize, Inst)> {
    let operands = function.operands(gep);
    let is_number = |value: &Value| function.as_int(*value).is_some();
    let position = operands[1..].iter().position(|index| !is_number(index)).map_or(0, |index| index + 1);
    let choice = operands[position].as_inst().filter(|&inst| is_choice(function, inst))?;
    let options = options(function, choice);
    if !function[gep].ty.is_ptr() || options.len() > MAX_OPTIONS || !operands[position + 1..].iter().all(is_number) {
        return None;
    }
    if position > 0 && !options.iter().all(is_number) {
        return None;
    }
    if function[choice].opcode == Opcode::Select {
        return Some((position, choice));
    }
    // The base must be available in the phi's predecessors. One that comes round a loop would be unfolded for ever.
    let can_be_placed = |(option, from): (Value, Block)| {
        let base = if position == 0 { option } else { operands[0] };
        let object = function.underlying_object(base);
        is_available_in_entry(function, base)
            || position == 0
                && matches!(function[terminator_of(&function, from)].opcode, Opcode::Br | Opcode::Switch)
                && object.as_inst().is_none_or(|object| {
                    !is_choice(function, object) && function[object].opcode != Opcode::GetElementPtr
                })
    };
    function.incoming(choice).all(can_be_placed).then_some((position, choice))
}

/// Whether a value exists before the terminator of the entry block.
fn is_available_in_entry(function: Function<'_>, value: Value) -> bool {
    value
        .as_inst()
        .is_none_or(|inst| function.block_of(inst) == function.entry() && !function[inst].opcode.is_terminator())
}

pub fn unfold_all(editor: &mut Editor<'_>, geps: &[Inst], worklist: &mut Vec<Inst>) {
    for &gep in geps {
        if editor.is_erased(gep) {
            continue;
        }
        let Some((position, choice)) = chosen_operand(editor.function(), gep) else { continue };
        let unfolded = if editor[choice].opcode == Opcode::Select {
            unfold_select(editor, gep, position, choice)
        } else {
            unfold_phi(editor, gep, position, choice)
        };
        editor.take_name(unfolded, gep);
        editor.replace(gep, unfolded);
        if position == 0 && editor.is_unused(choice) {
            editor.erase(choice);
        }
        for &option in options(editor.function(), unfolded) {
            super::revisit(editor, option, worklist);
        }
    }
}

/// A copy of `gep` with another operand at `position`, before `place`.
fn gep_with(editor: &mut Editor<'_>, gep: Inst, position: usize, operand: Value, place: Inst) -> Value {
    let data = &editor[gep];
    let mut operands: SmallVec<[Value; 4]> = editor.operands(gep).into();
    operands[position] = operand;
    let constants: Option<SmallVec<[_; 4]>> = operands.iter().map(|operand| operand.as_const()).collect();
    if let (Some(constants), Detail::Gep(source)) = (constants, data.detail)
        && editor.cx.has_const_gep(source)
    {
        return editor.cx.const_gep(source, data.flags, &constants, None).into();
    }
    let copy = editor.duplicate(gep, Position::Before(place));
    editor.set_operand(copy, position, operand);
    copy.into()
}

fn unfold_select(editor: &mut Editor<'_>, gep: Inst, position: usize, select: Inst) -> Inst {
    let [if_true, if_false] = [1, 2].map(|index| gep_with(editor, gep, position, editor.operand(select, index), gep));
    editor.build_before(gep);
    let unfolded = editor.select(editor.operand(select, 0), if_true, if_false);
    editor.copy_attachments(select, unfolded, |kind| kind == MdKind::PROF || kind == MdKind::UNPREDICTABLE);
    unfolded
}

fn unfold_phi(editor: &mut Editor<'_>, gep: Inst, position: usize, phi: Inst) -> Inst {
    let mut incoming: Vec<(Value, Block)> = editor.incoming(phi).collect();
    let mut addresses: FxHashMap<Block, Value> = FxHashMap::default();
    for (value, from) in &mut incoming {
        let base = if position == 0 { *value } else { editor.operand(gep, 0) };
        let block = if is_available_in_entry(editor.function(), base) { editor.entry() } else { *from };
        let place = terminator_of(editor, block);
        *value = *addresses.entry(*from).or_insert_with(|| gep_with(editor, gep, position, *value, place));
    }
    editor.build_before(phi);
    editor.phi(editor[gep].ty, &incoming)
}
