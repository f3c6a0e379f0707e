//! Debug records, where a loop may be passed by.

use rustc_hash::FxHashSet;
use sloyd_ir::{Block, DebugRecord, Editor, Inst, Loop, Loops, Position, RecordKind, Value};
use smallvec::SmallVec;

use crate::track_like;

/// A variable that the loop assigns must not seem to keep the value that it had before, in a block that does its work.
pub fn end_debug_values(editor: &mut Editor<'_>, blocks: &[Block], exit: Block) {
    if !editor.has_records() {
        return;
    }
    let insts = blocks.iter().flat_map(|&block| editor.insts(block));
    let mut records: Vec<DebugRecord> =
        insts.flat_map(|inst| editor.records(inst)).map(|id| *editor.record(id)).collect();
    let mut seen = FxHashSet::default();
    records.retain(|record| {
        record.kind == RecordKind::Value && seen.insert((record.variable, record.expression, record.location))
    });
    let first = editor.first_non_phi(exit).expect("a block has a terminator");
    let start = editor.previous(first).map_or(Position::Start(exit), Position::After);
    for record in records {
        let poison = |&value: &Value| Value::from(editor.cx.poison(editor.type_of(value)));
        let values: Vec<Value> = editor.tracked_values(record.value).iter().map(poison).collect();
        let value = track_like(editor, record.value, &values);
        editor.insert_record(start, DebugRecord { value, ..record });
    }
}

/// Lets no record outside the loop name a value of it.
pub fn close_debug_records(editor: &mut Editor<'_>, loops: &Loops, of: Loop) {
    if editor.has_records() {
        for inst in loops.blocks(of).iter().flat_map(|&block| editor.insts(block)).collect::<Vec<Inst>>() {
            close_records(editor, loops, of, inst);
        }
    }
}

/// A record outside the loop takes the LCSSA phi of its block, if there is one: `-g` must not add any.
fn close_records(editor: &mut Editor<'_>, loops: &Loops, of: Loop, inst: Inst) {
    for id in editor.records_of(inst.into()).collect::<SmallVec<[_; 4]>>() {
        let Some(block) = editor.record_anchor(id).map(|anchor| editor.block_of(anchor)) else { continue };
        if loops.contains(of, block) {
            continue;
        }
        let phi = editor.phis(block).find(|&phi| editor.operands(phi).iter().all(|&value| value == inst));
        let value = phi.map_or(editor.cx.poison(editor[inst].ty).into(), Value::from);
        editor.replace_in_record(id, inst.into(), value);
    }
}
