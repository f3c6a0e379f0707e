//! A variable that lived in an alloca lives, fragment by fragment, in its partitions.

use std::ops::Range;

use sloyd_ir::expression::{self, FRAGMENT};
use sloyd_ir::{DebugRecord, Editor, Inst, Position, RecordKind, Value};
use sloyd_transform::variable_bits;

pub fn describe_partitions(editor: &mut Editor<'_>, alloca: Inst, partitions: &[(Range<u64>, Value)]) {
    let cx = editor.cx;
    let mut records: Vec<_> = editor.records_of(alloca.into()).collect();
    records.sort_unstable();
    records.dedup();
    for id in records {
        let record = *editor.record(id);
        let (RecordKind::Declare, Some(anchor)) = (record.kind, editor.record_anchor(id)) else { continue };
        let numbers = cx.node(record.expression).map(|node| expression::numbers(cx, node));
        let whole = variable_bits(cx, record.variable);
        let described = match numbers.as_deref() {
            Some([]) => whole.map(|bits| (0, bits)),
            Some(&[FRAGMENT, start, bits]) => Some((start, bits)),
            _ => None,
        };
        editor.erase_record(id);
        let Some((start, bits)) = described else { continue };
        for (bytes, slot) in partitions.iter().filter(|(bytes, _)| 8 * bytes.start < bits) {
            let size = (8 * bytes.end).min(bits) - 8 * bytes.start;
            let expression = if Some(size) == whole {
                cx.expression(&[])
            } else {
                cx.expression(&[FRAGMENT, start + 8 * bytes.start, size])
            };
            let value = editor.track(*slot);
            editor.insert_record(Position::Before(anchor), DebugRecord { value, expression, ..record });
        }
    }
}
