//! A variable that lived in a slot lives, fragment by fragment, in its pieces.

use std::ops::Range;

use sloyd_ir::expression::{self, FRAGMENT};
use sloyd_ir::{DebugRecord, Editor, Inst, Position, RecordKind, Value};
use sloyd_transform::variable_bits;

pub fn describe_pieces(editor: &mut Editor<'_>, alloca: Inst, pieces: &[(Range<u64>, Value)]) {
    let (cx, mut records): (_, Vec<_>) = (editor.cx, editor.records_of(alloca.into()).collect());
    records.sort_unstable();
    records.dedup();
    for id in records {
        let record = *editor.record(id);
        let Some(anchor) = editor.record_anchor(id).filter(|_| record.kind == RecordKind::Declare) else { continue };
        let (numbers, whole) =
            (cx.node(record.expression).map(|node| expression::numbers(cx, node)), variable_bits(cx, record.variable));
        let described = match numbers.as_deref() {
            Some([]) => whole.map(|bits| (0, bits)),
            Some(&[FRAGMENT, start, bits]) => Some((start, bits)),
            _ => None,
        };
        editor.erase_record(id);
        let Some((start, bits)) = described else { continue };
        for (bytes, slot) in pieces.iter().filter(|(bytes, _)| 8 * bytes.start < bits) {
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
