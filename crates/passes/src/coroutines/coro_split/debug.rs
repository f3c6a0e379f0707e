//! Tells debug records where their values are once a coroutine is split.

use rustc_hash::FxHashMap;
use sloyd_analysis::Pointers;
use sloyd_analysis::cfg::terminator_of;
use sloyd_ir::expression::{self, DEREF, FRAGMENT, PLUS_UCONST, STACK_VALUE};
use sloyd_ir::{AttrKind, DebugRecord, DomTree, Editor, Inst, Md, Position, Record, RecordKind, Tracked, Type, Value};
use sloyd_transform::{build_alloca, track_like};

use super::Plan;
use crate::coroutines::abi;

struct Describer<'a> {
    plan: &'a Plan,
    dominators: DomTree,
    /// An alloca that holds the address of the frame.
    home: Option<Inst>,
    /// Whether the parameters are still those of the coroutine.
    is_ramp: bool,
}

/// Lets records name an object by its `address` in the frame. If it is copied there, it is where it was until then.
pub fn follow_object(editor: &mut Editor<'_>, dominators: &DomTree, object: Value, address: Value, is_copied: bool) {
    let is_before_copy = |&id: &Record| {
        is_copied
            && editor.record(id).kind == RecordKind::Declare
            && editor.record_anchor(id).is_some_and(|anchor| !dominators.value_dominates(editor, address, anchor))
    };
    let earlier: Vec<Record> = editor.records_of(object).filter(is_before_copy).collect();
    editor.replace_tracked(object, address);
    for id in earlier {
        let record = *editor.record(id);
        editor.set_tracked_value(record.value, 0, object);
        let value = editor.track(address);
        editor.insert_record(editor.build_position().0, DebugRecord { value, ..record });
    }
}

pub fn describe_ramp(editor: &mut Editor<'_>, plan: &Plan) {
    let describer = Describer::new(editor, plan, true);
    for (record, anchor) in records(editor) {
        describer.describe(editor, record, anchor);
    }
}

/// A variable whose only record is in code that this part does not have is described at its entry.
pub fn describe_part(editor: &mut Editor<'_>, plan: &Plan) {
    let describer = Describer::new(editor, plan, false);
    let dominators = &describer.dominators;
    let records = records(editor);
    let mut counts: FxHashMap<(Md, Md), usize> = FxHashMap::default();
    let key = |record: &DebugRecord| (record.variable, record.expression);
    for &(record, _) in &records {
        *counts.entry(key(editor.record(record))).or_default() += 1;
    }
    let start = terminator_of(editor, editor.entry());
    for (id, anchor) in records {
        if dominators.is_reachable(editor.block_of(anchor)) {
            describer.describe(editor, id, anchor);
            continue;
        }
        let record = *editor.record(id);
        let &[value] = editor.tracked_values(record.value) else { continue };
        let base = editor.function().displaced(value).base;
        let is_in_frame = base == plan.coroutine.begin || plan.spills.field(base).is_some();
        let is_used_here = || editor.users(base).any(|user| dominators.is_reachable(editor.block_of(user)));
        let holds_throughout = match record.kind {
            RecordKind::Declare => is_in_frame || base.as_inst().is_some() && is_used_here(),
            RecordKind::Value => is_in_frame && counts[&key(&record)] == 1,
            _ => false,
        };
        if holds_throughout {
            let value = track_like(editor, record.value, &[value]);
            let copy = editor.insert_record(Position::Before(start), DebugRecord { value, ..record });
            describer.describe(editor, copy, start);
        }
    }
}

/// Unoptimized code keeps the address of the frame on the stack, where a debugger always finds it. That is so without
/// `-g` too, which must not change the code.
fn keep_frame_pointer(editor: &mut Editor<'_>, begin: Inst) -> Option<Inst> {
    if !editor.function().has_attr(AttrKind::OptNone) {
        return None;
    }
    let align = abi::pointer_align(editor.cx);
    let home = build_alloca(editor, Position::Start(editor.entry()), Type::PTR, Type::PTR, align);
    editor.set_name(home, "frame.addr");
    editor.build_at(Position::After(begin), Md::NULL);
    editor.store(begin, home, align);
    Some(home)
}

fn records(editor: &Editor<'_>) -> Vec<(Record, Inst)> {
    editor.all_insts().flat_map(|inst| editor.records(inst).map(move |record| (record, inst))).collect()
}

impl<'a> Describer<'a> {
    fn new(editor: &mut Editor<'_>, plan: &'a Plan, is_ramp: bool) -> Self {
        Self { plan, home: keep_frame_pointer(editor, plan.coroutine.begin), dominators: DomTree::new(editor), is_ramp }
    }

    /// Makes a record name only values that are available where it stands.
    fn describe(&self, editor: &mut Editor<'_>, id: Record, anchor: Inst) {
        let Self { plan, ref dominators, home, is_ramp } = *self;
        let (cx, begin) = (editor.cx, plan.coroutine.begin);
        let mut record = *editor.record(id);
        if record.kind == RecordKind::Assign {
            // The stores that it is tied to may be in another function now.
            record =
                DebugRecord::new(RecordKind::Value, record.value, record.variable, record.expression, record.location);
            editor.set_record(id, record);
        }
        let is_available = |editor: &Editor<'_>, value: Value| {
            (is_ramp || value.as_arg().is_none()) && dominators.value_dominates(editor, value, anchor)
        };
        let values = editor.tracked_values(record.value).to_vec();
        let is_address = record.kind == RecordKind::Declare;
        if let (Tracked::Value(_), &[value]) = (record.value, &values[..])
            && let displaced = editor.function().displaced(value)
            && (displaced.base == begin || !is_available(editor, value))
            && let Ok(offset) = u64::try_from(displaced.offset)
        {
            let (mut base, mut steps) = (displaced.base, Vec::new());
            if let Some(field) = plan.spills.field(base).filter(|_| !is_available(editor, base)) {
                (base, steps) = (begin.into(), vec![PLUS_UCONST, field.offset, DEREF]);
            }
            if let Some(home) = home.filter(|_| base == begin) {
                base = home.into();
                steps.insert(0, DEREF);
            }
            if offset != 0 {
                steps.extend([PLUS_UCONST, offset]);
            }
            // A variable may be declared before there is a frame for it.
            let is_early = base == begin && !is_available(editor, base);
            if (is_early && is_address || is_available(editor, base))
                && let Some(node) = cx.node(record.expression)
            {
                let rest = expression::numbers(cx, node);
                let is_register = !is_address && rest.first().is_none_or(|&operation| operation == FRAGMENT);
                if is_register && offset != 0 {
                    steps.push(STACK_VALUE);
                }
                steps.extend(rest);
                let described = DebugRecord { value: editor.track(base), expression: cx.expression(&steps), ..record };
                if is_early {
                    editor.erase_record(id);
                    editor.insert_record(Position::After(begin), described);
                } else {
                    editor.set_record(id, described);
                }
                return;
            }
        }
        for (index, value) in values.into_iter().enumerate() {
            if !is_available(editor, value) {
                editor.set_tracked_value(record.value, index, cx.poison(editor.type_of(value)).into());
            }
        }
    }
}
